package powersim

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// measuredServer is the SPECpower result that is used. The file lacks its packages' rating, which is Intel's TDP.
const (
	measuredServer      = "ProLiant DL380 Gen10 Plus"
	measuredSocketWatts = 270
)

// Models is the hardware that can be simulated.
type Models struct {
	Server *Server
	GPUs   []*GPU
	// Source says where the curves come from, and belongs beside any figure.
	Source string
}

// MadeUp returns simple curves that describe no real hardware.
func MadeUp() Models {
	gpu := func(name string, most float64) *GPU {
		return &GPU{Name: name, MinWatts: 100, MaxWatts: most, tasks: []response{{
			watts: curve{{100, 95}, {most, 0.9 * most}},
			speed: curve{{100, 0.5}, {0.7 * most, 0.9}, {most, 1}},
		}}}
	}
	return Models{
		Server: &Server{CPU: "Made-up CPU", Sockets: 2, Cores: 80, SocketWatts: 250, watts: curve{{0, 120}, {0.6, 350}, {1, 600}}},
		GPUs:   []*GPU{gpu("Made-up small GPU", 250), gpu("Made-up large GPU", 300)},
		Source: "made-up curves that describe no real hardware",
	}
}

// ReadModels reads the measured curves from a folder. Without a folder, it returns MadeUp.
func ReadModels(dir string) (Models, error) {
	if dir == "" {
		return MadeUp(), nil
	}
	server, err := readServer(filepath.Join(dir, "specpower.csv"))
	if err != nil {
		return Models{}, err
	}
	v100, err := readGPU("NVIDIA V100", filepath.Join(dir, "summary_power_v100.csv"))
	if err != nil {
		return Models{}, err
	}
	a40, err := readGPU("NVIDIA A40", filepath.Join(dir, "summary_power_a40.csv"))
	if err != nil {
		return Models{}, err
	}
	return Models{
		Server: server, GPUs: []*GPU{v100, a40},
		Source: "GPU curves measured by Zeus (You, Chung and Chowdhury, NSDI 2023); server watts estimated from a SPECpower_ssj2008 result",
	}, nil
}

func readServer(path string) (*Server, error) {
	rows, err := readTable(path, []string{"model"}, []string{"target_load_pct", "watts"})
	if err != nil {
		return nil, err
	}
	s := &Server{CPU: "Intel Xeon Platinum 8380", Sockets: 2, Cores: 80, SocketWatts: measuredSocketWatts}
	for _, row := range rows[measuredServer] {
		s.watts = append(s.watts, point{row[0] / 100, row[1]})
	}
	if len(s.watts) < 2 || s.watts[0].x != 0 || s.watts.last().x != 1 || s.otherWatts() < 0 || s.watts[0].y < s.otherWatts() {
		return nil, fmt.Errorf("%s lacks plausible watts of the %s from 0 to 100%% load", path, measuredServer)
	}
	return s, nil
}

func readGPU(name, path string) (*GPU, error) {
	runs, err := readTable(path, []string{"dataset", "network", "batch_size", "optimizer"}, []string{"power_limit", "time_per_epoch", "average_power"})
	if err != nil {
		return nil, err
	}
	var all []response
	for _, key := range slices.Sorted(maps.Keys(runs)) {
		var r response
		rows := runs[key]
		for _, row := range rows {
			limit, seconds, watts := row[0], row[1], row[2]
			if limit == 0 || seconds == 0 {
				return nil, fmt.Errorf("%s: %s has a power_limit or time_per_epoch of 0", path, key)
			}
			r.watts = append(r.watts, point{limit, watts})
			r.speed = append(r.speed, point{limit, rows[len(rows)-1][1] / seconds})
		}
		all = append(all, r)
	}
	// A run that covers only part of the range would seem not to respond to a cap in the rest.
	span := func(r response) float64 { return r.watts.last().x - r.watts[0].x }
	widest := slices.MaxFunc(all, func(a, b response) int { return cmp.Compare(span(a), span(b)) })
	if span(widest) == 0 {
		return nil, fmt.Errorf("%s has no run at two power limits", path)
	}
	g := &GPU{Name: name, MinWatts: widest.watts[0].x, MaxWatts: widest.watts.last().x}
	g.tasks = slices.DeleteFunc(all, func(r response) bool { return r.watts[0].x != g.MinWatts || r.watts.last().x != g.MaxWatts })
	return g, nil
}
