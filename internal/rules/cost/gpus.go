package cost

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/fit"
)

// NVIDIA's resources for parts of a GPU, as fit spells them.
const sharedGPU corev1.ResourceName = "nvidia_com_gpu_shared"

var migResource = regexp.MustCompile(`^nvidia_com_mig_(?:(\d+)c_)?(\d+)g_`)

// mostSlices is the most compute slices that one GPU has.
const mostSlices = 7

// nodeGPUs is a node's GPUs, however it hands them out: whole, as MIG slices, as shares or through DRA.
type nodeGPUs struct {
	count int
	// units is what their price is divided by. It differs from count where the node advertises more whole GPUs than it has, or fewer.
	units float64
	// parts has what one slice or share comes to, in units.
	parts []gpuPart
	// byClaim is true if the node advertises none. held then has what each pod, by namespace and name, was measured to hold.
	byClaim bool
	held    map[[2]string]float64
}

type gpuPart struct {
	resource corev1.ResourceName
	units    float64
}

func byNode(readings []model.GPUHour) map[string][]*model.GPUHour {
	nodes := map[string][]*model.GPUHour{}
	for i := range readings {
		nodes[readings[i].Node] = append(nodes[readings[i].Node], &readings[i])
	}
	return nodes
}

// countGPUs believes the price file first, then the agent or a label, and else takes the fewest GPUs that explain what it sees.
func countGPUs(m *machine, listed int, readings []*model.GPUHour) nodeGPUs {
	g, devices := nodeGPUs{held: map[[2]string]float64{}}, map[string]bool{}
	for _, h := range readings {
		devices[h.GPU()] = true
		g.held[[2]string{h.Namespace, h.Pod}] += h.Share
	}
	offered := m.object.Status.Allocatable
	whole, shares := fit.AmountsOf(offered).GPUs(), offered.Name(sharedGPU, "").AsApproximateFloat64()
	var allSlices float64
	for _, name := range slices.Sorted(maps.Keys(offered)) {
		if match := migResource.FindStringSubmatch(string(name)); match != nil {
			size, _ := strconv.ParseFloat(cmp.Or(match[1], match[2]), 64)
			g.parts, allSlices = append(g.parts, gpuPart{name, size}), allSlices+size*offered.Name(name, "").AsApproximateFloat64()
		}
	}
	sliced, shared := math.Ceil(allSlices/mostSlices), min(shares, 1)
	g.count, g.byClaim = cmp.Or(listed, m.node.Hardware.GPU.Count), whole+sliced+shared == 0
	if listed == 0 && float64(g.count) <= whole && (g.byClaim || sliced+shared > 0) {
		g.count = max(int(whole+sliced+shared), len(devices))
	}
	if g.byClaim {
		g.units, g.parts = float64(g.count), nil
		return g
	}
	// The GPUs that are not handed out whole are those behind the slices and shares.
	switch rest := float64(g.count) - whole; {
	case rest < min(sliced, 1)+shared:
	case shared > 0:
		sliced = min(sliced, rest-1)
		shared = rest - sliced
	case sliced > 0:
		sliced = rest
	}
	for i := range g.parts {
		g.parts[i].units *= sliced / max(allSlices, 1)
	}
	if g.units = whole + sliced + shared; shares > 0 {
		g.parts = append(g.parts, gpuPart{sharedGPU, shared / shares})
	}
	return g
}

// besidesWhole is the units that a pod has through slices, shares or claims.
func (g *nodeGPUs) besidesWhole(rules *fit.Rules, pod *model.Pod) float64 {
	// A node also advertises none while its device plugin restarts.
	if g.byClaim && rules.GPUs() == 0 {
		return g.held[[2]string{pod.Namespace, pod.Name}]
	}
	return g.requested(rules)
}

// requested is the units that a pod's slices and shares come to.
func (g *nodeGPUs) requested(rules *fit.Rules) (units float64) {
	for _, part := range g.parts {
		units += part.units * rules.Requested(part.resource)
	}
	return units
}
