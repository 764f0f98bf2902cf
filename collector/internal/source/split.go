package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/tare-k8s/tare/collector/internal/promapi"
)

// splitter runs one query, in halves for as long as the server finds it too large.
// The halves run in turn, so a query that no split can save fails after a few tries.
type splitter struct {
	*Source
	query query
	whole scope
	// present lists the namespaces that have the query's series, once that was needed.
	present []string
}

func (s *splitter) read(ctx context.Context, in scope) (prom.Matrix, error) {
	matrix, err := s.send(ctx, in)
	kind := promapi.KindOf(err)
	if kind != promapi.TooLarge && kind != promapi.TooManySeries {
		return matrix, err
	}

	halves := byTime(in)
	if halves == nil || kind == promapi.TooManySeries {
		narrower, err := s.byNamespace(ctx, in)
		if err != nil {
			return nil, err
		}
		if narrower == nil && kind == promapi.TooManySeries {
			narrower = byName(in)
		}
		if narrower != nil {
			halves = narrower
		}
	}
	if halves == nil {
		return nil, fmt.Errorf("reading %s, which can't be split further: %w", s.query.metrics[0], err)
	}
	for _, half := range halves {
		part, err := s.read(ctx, half)
		if err != nil {
			return nil, err
		}
		matrix = append(matrix, part...)
	}
	return matrix, nil
}

func (s *splitter) send(ctx context.Context, in scope) (matrix prom.Matrix, err error) {
	for _, t := range s.render(s.query, in) {
		part, err := s.evaluate(ctx, t, in)
		if err != nil {
			return nil, err
		}
		matrix = append(matrix, part...)
	}
	return matrix, nil
}

func (s *Source) evaluate(ctx context.Context, t term, in scope) (prom.Matrix, error) {
	if in.step == 0 {
		return s.client.Instant(ctx, t.expr, in.To)
	}
	if t.local != nil && s.streaming.dialect != nil {
		return s.stream(ctx, t, in)
	}
	return s.client.Range(ctx, t.expr, in.From.Add(in.step), in.To, in.step)
}

func byTime(in scope) []scope {
	unit := max(in.step, time.Minute)
	steps := in.To.Sub(in.From) / unit
	if steps < 2 {
		return nil
	}
	first, second := in, in
	first.To = in.From.Add(unit * time.Duration(int64(steps)/2))
	second.From = first.To
	return []scope{first, second}
}

func (s *splitter) byNamespace(ctx context.Context, in scope) ([]scope, error) {
	if s.query.global {
		return nil, nil
	}
	names := in.namespaces
	if len(names) == 0 {
		if err := s.findNamespaces(ctx); err != nil {
			return nil, err
		}
		names = s.present
	}
	if len(names) < 2 {
		return nil, nil
	}
	first, second := in, in
	first.namespaces, second.namespaces = names[:len(names)/2], names[len(names)/2:]
	return []scope{first, second}, nil
}

// mostHalves allows about a thousand parts.
const mostHalves = 10

// byName needs no list of the objects, which a server may refuse too. It picks some letters and digits anew for each
// level, and parts the names by whether they have an even number of those. So names that begin or end alike still part.
func byName(in scope) []scope {
	level := len(in.halves)
	if level == mostHalves {
		return nil
	}
	picked := slices.DeleteFunc([]byte("0123456789abcdefghijklmnopqrstuvwxyz"), func(c byte) bool { return sha256.Sum256([]byte{c})[level]%2 == 0 })
	even := fmt.Sprintf(`"[^%[1]s]*([%[1]s][^%[1]s]*[%[1]s][^%[1]s]*)*"`, picked)
	first, second := in, in
	first.halves, second.halves = slices.Concat(in.halves, list("=~"+even)), slices.Concat(in.halves, list("!~"+even))
	return []scope{first, second}
}

// findNamespaces asks the index, since a query for them would hit the same limit. Thanos' store gateway applies that to the index too, and then none is known.
func (s *splitter) findNamespaces(ctx context.Context) error {
	if s.present != nil {
		return nil
	}
	names := []string{}
	from := s.whole.From.Add(-max(s.rateWindow, lookback))
	for _, name := range list("namespace", exported+"namespace") {
		values, err := s.client.LabelValues(ctx, name, s.selectors(s.query, s.whole), from, s.whole.To)
		if promapi.KindOf(err) == promapi.TooManySeries {
			s.present = []string{}
			return nil
		} else if err != nil {
			return fmt.Errorf("listing namespaces, to split a query of %s: %w", s.query.metrics[0], err)
		}
		names = append(names, values...)
	}
	slices.Sort(names)
	s.present = slices.Compact(names)
	return nil
}
