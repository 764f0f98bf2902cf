package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store/format"
)

// The files in testdata are what the first release stores, with every field set. They never change:
// if a test here fails, a rename or a new type has made stored data unreadable.

func stored(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return data
}

func pairFrom(n int) model.Resources {
	return model.Resources{CPU: model.Millicores(n), Memory: model.Bytes(n + 1)}
}
func sizeFrom(n int) model.Size            { return model.Size{Requests: pairFrom(n), Limits: pairFrom(n + 2)} }
func both[T any](v T) model.PerResource[T] { return model.PerResource[T]{v, v} }

var (
	storedRef       = model.Ref{Kind: "Deployment", Name: "web"}
	storedHold      = model.RollbackHold{Until: minute(1), Size: sizeFrom(10), Reason: "rolled back"}
	storedIncidents = model.Incidents{Kills: []model.Kill{{At: minute(2), Limit: 1}}, RollbackHold: storedHold}
	storedTemplate  = model.Template{Known: true, Declared: sizeFrom(20), Raised: both(minute(3)), Image: "web:2", ImageSince: minute(4), ImageWaiting: true}
	storedHardware  = model.Hardware{
		CPU: model.Devices{RawModel: "a cpu", Model: "CPU", Count: 1, MinWatts: 2, MaxWatts: 3},
		GPU: model.Devices{RawModel: "a gpu", Model: "GPU", Count: 4, MinWatts: 5, MaxWatts: 6}, Cores: 7,
	}
)

func storedDecisions() model.Decisions {
	web := model.Workload{Namespace: "shop", Kind: "Deployment", Name: "web"}
	note := model.Note{Code: model.CodeStale, Text: "old", Skip: true}
	usage := both(model.Estimate{Base: 1, Peak: 2, LastHour: 3, SameHour: 4, Highest: 5, Used: 6})
	return model.Decisions{
		At: minute(5), Through: minute(6), Strategy: "calibrated", PowerEnabled: true,
		Windows: model.Windows{Zone: "Europe/Paris", Base: both(time.Minute), MinHistory: 1, LimitHistory: 2, StaleAfter: 3},
		Risks:   both(model.RiskStatus{Risk: 1, Calibrated: true, Level: 2, EvidenceHours: 3, NeededHours: 4, ObservedHours: 5, Saturated: 6}),
		Workloads: []model.Recommendation{{
			Workload: web, Container: "app", Mode: model.ModeApply, Replicas: 1, Labels: map[string]string{"team": "red"},
			Evidence: model.Evidence{
				Usage: usage, HistoryHours: 2, Insufficient: note, CoversLimit: true, Constrained: true, EverConstrained: true,
				OOMCount: 3, Incidents: storedIncidents, StartupCPU: 4, Template: storedTemplate, NewImage: true,
			},
			MaxRequests: pairFrom(30), Status: model.CodeOK, Reason: "why", Notes: model.Notes{note}, StaticNotes: model.Notes{note, note}, StartupRequest: 5,
			Declared: sizeFrom(40), Current: sizeFrom(50), Admission: sizeFrom(60), Static: pairFrom(70), Excluded: both(true),
		}},
		Pods: []model.PodPlan{{
			Workload: web, Pod: "web-1", UID: "uid", Node: "n", Mode: model.ModeRecommend, Ranking: model.RankLow,
			Evict: true, EvictionOrder: 1, EvictFor: both(true), Frees: pairFrom(10), Unseen: true,
			Containers: []model.ContainerPlan{{
				Name: "app", Image: "web:1", Notes: model.Notes{note}, Usage: usage, CPUWait: 2,
				Declared: sizeFrom(20), Current: sizeFrom(30), Target: sizeFrom(40), Excluded: both(true),
			}},
		}},
		Nodes: []model.NodePlan{{
			Node: "n", Allocatable: pairFrom(10), Requested: pairFrom(20), Planned: pairFrom(30), Needed: pairFrom(40), Pool: pairFrom(50),
			Fits: true, Short: pairFrom(60), Load: new(0.5), LoadAt: minute(7),
		}},
		Power: []model.PowerPlan{{
			Node: "n", Profile: model.ProfileEco, Policy: "static", Reason: "idle", Hardware: storedHardware, Density: 1, SensitivePods: 2,
			Draw: &model.Draw{At: minute(8), Watts: 3, Trend: 4, Source: "agent"}, Utilisation: new(0.25),
		}},
	}
}

func TestAStoredDocumentOpens(t *testing.T) {
	document := stored(t, "document-1.bin")
	got, err := format.DecodeDocument(document)
	must(t, err)
	same(t, "decisions", storedDecisions(), got)

	document[0] = 200
	for _, unknown := range [][]byte{document, nil} {
		if _, err := format.DecodeDocument(unknown); !errors.Is(err, format.ErrUnknown) {
			t.Errorf("%d bytes without a known mark: %v", len(unknown), err)
		}
	}
}

func storedState() model.State {
	return model.State{
		Containers:  []model.ContainerState{{Namespace: "shop", Workload: storedRef, Container: "app", Template: storedTemplate, RollbackHold: storedHold}},
		Calibration: model.Calibration{Strategy: "calibrated", Through: minute(5)},
		Power: model.PowerState{
			Hours: []model.PerformanceDemand{{At: minute(8), Pods: 1}}, Recent: []model.PerformanceDemand{{At: minute(9), Pods: 2}}, Performance: []string{"n"},
		},
	}
}

// The first release's record of pools against their requests says nothing of saturation, and is left behind.
func TestTheFirstReleasesStateOpens(t *testing.T) {
	got, err := format.DecodeState(gzipped(t, stored(t, "state.json")))
	must(t, err)
	same(t, "state", storedState(), got)
}

func TestAStoredStateOpensAndIsWrittenTheSame(t *testing.T) {
	want := storedState()
	want.Containers[0].Request = both(model.Amount(7))
	want.Calibration.At, want.Calibration.Evict, want.Calibration.Node = minute(4), true, pairFrom(8)
	want.Calibration.Levels = both(model.Level{Risk: 0.5, Found: true, Number: 3, NodeHours: 4})
	want.Calibration.Periods = []model.Period{{Start: minute(6), Observed: 4, Saturated: both(int64(2))}}
	got, err := format.DecodeState(gzipped(t, stored(t, "state-levels.json")))
	must(t, err)
	same(t, "state", want, got)

	written, err := format.EncodeState(&got)
	must(t, err)
	zip, err := gzip.NewReader(bytes.NewReader(written))
	must(t, err)
	text, err := io.ReadAll(zip)
	must(t, err)
	same(t, "written", strings.TrimSpace(string(stored(t, "state-levels.json"))), string(text))
}

func storedInventory() model.Inventory {
	meta := model.Meta{Labels: map[string]string{"team": "red"}, Annotations: map[string]string{model.KeyMode: "apply"}}
	containers := []model.Container{{
		Name: "app", Image: "web:1", Sidecar: true, Current: sizeFrom(30), Declared: sizeFrom(40), RestartsOnResize: both(true), ReadsLimit: both(true),
		Others: []string{"limits.ephemeral-storage"}, Incidents: storedIncidents, SidecarsBefore: 1,
	}}
	return model.Inventory{
		At: t0,
		Pods: []model.Pod{{
			Namespace: "shop", Name: "web-1", UID: "uid", Node: "n", Meta: meta, Owners: []model.Ref{storedRef}, Static: true,
			Phase: model.Running, Terminating: true, QoS: model.Burstable, Created: minute(5), ReadySince: minute(6), Containers: containers, Init: containers,
			Overhead: pairFrom(50), PodLevel: new(sizeFrom(60)), Windows: true, PowerClass: model.ClassEcoOnly, ZeroLimit: true, NoResize: true,
		}},
		Nodes: []model.Node{{
			Name: "n", Meta: meta, Capacity: pairFrom(10), Allocatable: pairFrom(20), Addresses: []string{"10.0.0.1"}, Unschedulable: true,
			Hardware: storedHardware, Profile: model.ProfileDraining, OldResize: true, Autoscaled: true,
		}},
		Namespaces: []model.Namespace{{
			Name: "shop", Meta: meta,
			HPAs: []model.HPA{{Name: "hpa", Target: storedRef, Resource: model.Memory, Container: "app"}},
			VPAs: []model.VPA{{Name: "vpa", Target: storedRef}},
			LimitRanges: []model.LimitRange{{
				Name: "range", PerPod: true, Min: pairFrom(10), Max: pairFrom(20), Default: sizeFrom(30),
				OtherDefaults: []string{"requests.ephemeral-storage"}, MaxRatioMilli: model.PerResource[int64]{1, 2},
			}},
			Quotas: []model.Quota{{Name: "quota", Requests: both(true), Limits: both(true)}},
		}},
		Owners: []model.Owner{{Namespace: "shop", Ref: storedRef, Meta: meta}},
	}
}

func TestAStoredInventoryOpens(t *testing.T) {
	s := migrated(t)
	must(t, s.Write(t.Context(), steady(0, 1, "p")))
	must(t, s.WriteInventory(t.Context(), model.Inventory{At: t0}))
	_, err := s.pool.Exec(t.Context(), `INSERT INTO tare_private.inventory_objects (cluster_id, shard_id, key, digest, object)
		SELECT 1, (key LIKE 'node/%')::integer, key, '', value FROM jsonb_each($1)`, json.RawMessage(stored(t, "inventory.json")))
	must(t, err)
	must(t, s.Read(t.Context(), t0, minute(1), func(got model.Snapshot) error {
		same(t, "inventory", storedInventory(), got.Inventory)
		return nil
	}))
}

// An older release must read these, and an upgrade must not change every object's digest.
func TestInventoryObjectsAreWrittenTheSame(t *testing.T) {
	var want map[string]json.RawMessage
	must(t, json.Unmarshal(stored(t, "inventory.json"), &want))
	text := func(data []byte, err error) string {
		must(t, err)
		return string(data)
	}
	inv := storedInventory()
	for key, got := range map[string]string{
		"pod/shop/web-1/uid":        text(format.Pod.Encode(&inv.Pods[0])),
		"node/n":                    text(format.Node.Encode(&inv.Nodes[0])),
		"namespace/shop":            text(format.Namespace.Encode(&inv.Namespaces[0])),
		"owner/shop/Deployment/web": text(format.Owner.Encode(&inv.Owners[0])),
	} {
		same(t, key, string(want[key]), got)
	}
}

func TestAStoredHourOpensAndIsPackedTheSame(t *testing.T) {
	packed := []byte{1, 0b110, 0b1010, 0, 202, 1, 1, 0b1010, 12, 6, 2, 0b1100, 0, 14}
	want, got := model.NewHour(), &model.Hour{}
	want[1] = model.Sample{CPU: 101, Memory: 3 * 4096, Constrained: true}
	want[2] = model.Sample{CPU: 100, Memory: 4 * 4096, CPUWait: 7}
	must(t, format.UnpackHour(packed, got))
	same(t, "unpacked", want, got)
	same(t, "packed", packed, format.PackHour(nil, want))
}
