//go:build compat

package collector_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tare-k8s/tare/collector"
	"github.com/tare-k8s/tare/internal/model"
)

// differences has the rows of the manual's table. Each takes from the reading of Kubernetes, k, just what the row says
// is not shown, so that any other loss still fails the test. Few touch the reading through kube-state-metrics, m.
var differences = map[string]func(k, m *reading){
	"Node selectors, affinity, spread and host ports": func(k, m *reading) {
		eachPod(k, func(p *model.Pod) {
			p.PowerClass = model.ClassGeneral
			p.Scheduling = edited(p.Scheduling, func(c constraints) {
				maps.DeleteFunc(c, func(key string, _ json.RawMessage) bool {
					return slices.Contains([]string{"labels", "nodeSelector", "affinity", "spread", "ports"}, key)
				})
			})
		})
		for i := range min(len(k.Nodes), len(m.Nodes)) {
			if strings.Contains(m.Nodes[i].Unread, "affinity") {
				k.Nodes[i].Unread = m.Nodes[i].Unread
			}
		}
	},
	"Disruption budgets":                  func(k, _ *reading) { eachPod(k, func(p *model.Pod) { p.Budget = "" }) },
	"Pod-level resources":                 func(k, _ *reading) { eachPod(k, func(p *model.Pod) { p.PodLevel = nil }) },
	"Windows pods":                        func(k, _ *reading) { eachPod(k, func(p *model.Pod) { p.Windows = false }) },
	"Templates of workloads without pods": func(k, _ *reading) { k.Templates = nil },
	"Resize policies, and resizes": func(k, _ *reading) {
		eachPod(k, func(p *model.Pod) { p.NoResize, p.ResizedByHand = false, time.Time{} })
		eachContainer(k, func(c *model.Container) { c.RestartsOnResize = model.PerResource[bool]{} })
	},
	"Environment and arguments": func(k, _ *reading) {
		eachContainer(k, func(c *model.Container) {
			if c.Image == "tuned" {
				c.MemoryCeiling, c.ReadsLimit, c.ReadsRequest = 0, model.PerResource[bool]{}, model.PerResource[bool]{}
			}
		})
	},
	"Containers of a pod without a node": func(k, _ *reading) {
		eachPod(k, func(p *model.Pod) {
			if p.Node != "" {
				return
			}
			all := p.Containers
			p.Containers = nil
			for _, c := range all {
				switch c.Image = ""; {
				case c.Sidecar:
					c.Sidecar = false
					p.Init = append(p.Init, c)
				case c.Current != model.Size{} || c.Others != nil:
					p.Containers = append(p.Containers, c)
				}
			}
		})
	},
	"The order of containers and addresses": func(k, _ *reading) {
		eachPod(k, func(p *model.Pod) {
			mains := slices.IndexFunc(p.Containers, func(c model.Container) bool { return c.Sidecar })
			if mains < 0 {
				mains = len(p.Containers)
			}
			for _, some := range [][]model.Container{p.Containers[:mains], p.Containers[mains:], p.Init} {
				slices.SortFunc(some, func(a, b model.Container) int { return cmp.Compare(a.Name, b.Name) })
			}
			for i := range p.Init {
				p.Init[i].SidecarsBefore = len(p.Containers) - mains
			}
		})
		for i := range k.Nodes {
			k.Nodes[i].Addresses = slices.Compact(slices.Sorted(slices.Values(k.Nodes[i].Addresses)))
		}
	},
	"The spelling of other resources": func(k, _ *reading) {
		spell := strings.NewReplacer(".", "_", "/", "_", "-", "_").Replace
		amounts := func(key string) func(constraints) {
			return func(c constraints) {
				if c[key] != nil {
					c[key] = json.RawMessage(spell(string(c[key])))
				}
			}
		}
		eachContainer(k, func(c *model.Container) {
			for i, other := range c.Others {
				list, name, _ := strings.Cut(other, ".")
				c.Others[i] = list + "." + spell(name)
			}
		})
		eachPod(k, func(p *model.Pod) { p.Scheduling = edited(p.Scheduling, amounts("requests")) })
		for i := range k.Nodes {
			k.Nodes[i].Scheduling = edited(k.Nodes[i].Scheduling, amounts("allocatable"))
		}
	},
	"Owners above a Deployment, StatefulSet or CronJob": func(k, _ *reading) {
		eachPod(k, func(p *model.Pod) { p.Owners = p.Owners[:min(len(p.Owners), 2)] })
	},
	"Custom owners' API groups, labels and annotations": func(k, _ *reading) {
		eachPod(k, func(p *model.Pod) {
			for i := range p.Owners {
				p.Owners[i].Group = ""
			}
		})
		k.Owners = slices.DeleteFunc(k.Owners, func(o model.Owner) bool { return o.Kind == "Rollout" })
	},
	"Other node labels": func(k, _ *reading) {
		read := collector.Needs(richSettings()).Labels["nodes"]
		for i := range k.Nodes {
			k.Nodes[i].Scheduling = edited(k.Nodes[i].Scheduling, func(c constraints) {
				var labels map[string]string
				_ = json.Unmarshal(c["labels"], &labels)
				maps.DeleteFunc(labels, func(key, _ string) bool {
					return !slices.Contains(read, key) && !strings.HasPrefix(key, "node-role.kubernetes.io/")
				})
				c["labels"], _ = json.Marshal(labels)
			})
		}
	},
	"Labels with an empty value": func(k, _ *reading) {
		for i := range k.Namespaces {
			maps.DeleteFunc(k.Namespaces[i].Labels, func(_, value string) bool { return value == "" })
		}
	},
	"NodeTwins and NodeHardware": func(k, _ *reading) {
		for i := range k.Nodes {
			if k.Nodes[i].Caps = nil; k.Nodes[i].Name == "control" {
				k.Nodes[i].Hardware.CPU = model.Devices{}
			}
		}
	},
	"An HPA's behaviour and last scaling": func(k, _ *reading) {
		for _, ns := range k.Namespaces {
			for i := range ns.HPAs {
				ns.HPAs[i].Behaviour, ns.HPAs[i].LastScaled = nil, time.Time{}
			}
		}
	},
	"A VPA without an update mode": func(k, _ *reading) {
		for i := range k.Namespaces {
			k.Namespaces[i].VPAs = slices.DeleteFunc(k.Namespaces[i].VPAs, func(v model.VPA) bool { return v.Name == "modeless" })
		}
	},
	"The time of a last OOM kill": func(k, m *reading) {
		for i := range min(len(k.Kills), len(m.Kills)) {
			if kill := &k.Kills[i]; strings.HasPrefix(kill.Pod, "import-") && m.Kills[i].At.After(kill.At) {
				kill.At = m.Kills[i].At
			}
		}
	},
}

func eachPod(r *reading, change func(*model.Pod)) {
	for i := range r.Pods {
		change(&r.Pods[i])
	}
}

func eachContainer(r *reading, change func(*model.Container)) {
	eachPod(r, func(p *model.Pod) {
		for _, list := range [][]model.Container{p.Containers, p.Init} {
			for i := range list {
				change(&list[i])
			}
		}
	})
}

// constraints is the Scheduling of a pod or a node.
type constraints map[string]json.RawMessage

// edited returns the text with its keys in order.
func edited(scheduling string, change func(constraints)) string {
	c := constraints{}
	_ = json.Unmarshal([]byte(scheduling), &c)
	change(c)
	text, _ := json.Marshal(c)
	return string(text)
}
