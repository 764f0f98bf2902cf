package decide

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/cli/explain"
	"github.com/tare-k8s/tare/internal/model"
)

// exampleWorld is the cluster of docs/concepts/example.md: web, and 59 Deployments like it whose rushes come at other hours.
func exampleWorld() *world {
	w := defaultWorld()
	w.at, w.history, w.nodes, w.config.Mode = time.Date(2026, 12, 15, 14, 30, 0, 0, time.UTC), 14*day, nil, model.ModeRecommend
	for i := range 15 {
		w.node(fmt.Sprint("node-", i), size(16_000, 64*gi))
	}
	for i := range 120 {
		name, shift, tenths := "web", time.Duration(i/2*7)*time.Hour, model.Millicores(10-i%2)
		if i >= 2 {
			name = fmt.Sprint("other", i/2)
		}
		p := w.pod(name, func(ago time.Duration) model.Sample {
			now := w.at.Add(-ago - time.Minute)
			rush := now.Add(shift)
			minute, used := 60*rush.Hour()+rush.Minute(), size(200, 300*mi)
			switch {
			case rush.Weekday() == time.Friday && rush.Hour() == 18:
				used = size(900, 700*mi)
			case minute >= 14*60+35 && minute < 14*60+50:
				used = size(600, 520*mi)
			case now.Hour() >= 8 && now.Hour() < 20:
				used = size(300, 400*mi)
			}
			return flat(used.CPU*tenths/10, used.Memory*model.Bytes(tenths)/10)(ago)
		})
		p.sized(size(2000, 2*gi), size(0, 4*gi)).Node = w.nodes[i%15].Name
	}
	return w
}

func TestTheManualsExampleIsWhatTareDecides(t *testing.T) {
	page := func(name string) string {
		text, err := os.ReadFile("../../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(text)), " ")
	}
	for _, c := range []struct {
		evict bool
		later time.Duration
	}{{false, 0}, {true, 0}, {true, 7 * time.Hour}} {
		w := exampleWorld()
		w.config.Evict, w.at = c.evict, w.at.Add(c.later)
		d := w.decide(t)
		web := d.workload(t, "web")
		if said := fmt.Sprintf("**%s and %d MiB**", web.Admission.Requests.CPU, web.Admission.Requests.Memory/mi); !strings.Contains(page("concepts/example.md"), said) {
			t.Errorf("%+v: the example lacks %s, from %+v", c, said, web.Usage)
		}
		var printed strings.Builder
		if err := explain.WriteText(&printed, explain.New("default", &d.Decisions, web.Workload, "", w.at)); err != nil {
			t.Fatal(err)
		}
		if !c.evict && !strings.Contains(page("features/explain.md"), strings.Join(strings.Fields(printed.String()), " ")) {
			t.Errorf("the page on explain lacks:\n%s", printed.String())
		}
	}
}
