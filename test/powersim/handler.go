package powersim

import (
	"encoding/json"
	"net/http"
	"sync"
)

// Simulator is an http.Handler for GET /telemetry/{node}, POST /control/{node}, GET /state/{node} and GET /healthz.
type Simulator struct {
	mux *http.ServeMux

	mu    sync.Mutex
	nodes map[string]*machine
}

type machine struct {
	Node
	load Load
	caps Caps
}

// NewSimulator returns a simulator with no nodes.
func NewSimulator() *Simulator {
	s := &Simulator{mux: http.NewServeMux(), nodes: map[string]*machine{}}
	s.mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	s.mux.HandleFunc("GET /telemetry/{node}", func(w http.ResponseWriter, r *http.Request) { answer(s, w, r, (*machine).telemetry) })
	s.mux.HandleFunc("GET /state/{node}", func(w http.ResponseWriter, r *http.Request) {
		answer(s, w, r, func(m *machine) Caps { return m.caps })
	})
	s.mux.HandleFunc("POST /control/{node}", func(w http.ResponseWriter, r *http.Request) {
		var c command
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&c); err != nil {
			http.Error(w, "the body is not a JSON command: "+err.Error(), http.StatusBadRequest)
			return
		}
		answer(s, w, r, func(m *machine) reply { return m.control(c) })
	})
	return s
}

func (s *Simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Set adds a node or changes its load. Its caps stay.
func (s *Simulator) Set(name string, node Node, load Load) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[name] == nil {
		s.nodes[name] = &machine{}
	}
	s.nodes[name].Node, s.nodes[name].load = node, load
}

func answer[T telemetry | reply | Caps](s *Simulator, w http.ResponseWriter, r *http.Request, act func(*machine) T) {
	var body T
	s.mu.Lock()
	m := s.nodes[r.PathValue("node")]
	if m != nil {
		body = act(m)
	}
	s.mu.Unlock()
	if m == nil {
		http.Error(w, "no such simulated node", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body)
}
