package agent

import (
	"testing"

	"github.com/tare-k8s/tare/api/v1alpha1"
	"github.com/tare-k8s/tare/internal/rules/power"
)

func TestQualityIsExactOnlyIfAllThatIsPresentIsRecognised(t *testing.T) {
	catalog, err := power.LoadCatalog("")
	if err != nil {
		t.Fatal(err)
	}
	const epyc = "AMD EPYC 9654 96-Core Processor"
	for _, c := range []struct {
		cpu, gpu string
		present  bool
		// want is the quality of the CPUs, the GPUs and the whole.
		want     string
		warnings int
	}{
		{epyc, "NVIDIA H100 NVL", true, "exact exact exact", 0},
		{epyc, "", false, "exact unavailable exact", 0},
		{epyc, "", true, "exact heuristic heuristic", 1},
		{"Z80", "NVIDIA H100 NVL", true, "heuristic exact heuristic", 1},
		{"Z80", "Voodoo", true, "heuristic heuristic heuristic", 2},
		{"", "", false, "unavailable unavailable unavailable", 1},
	} {
		s := recognise(v1alpha1.NodeHardwareStatus{
			CPU: &v1alpha1.CPUInfo{RawModel: c.cpu}, GPU: &v1alpha1.GPUInfo{RawModel: c.gpu, Present: c.present},
		}, catalog)
		if got := s.CPU.Quality + " " + s.GPU.Quality + " " + s.Quality.Overall; got != c.want || len(s.Quality.Warnings) != c.warnings {
			t.Errorf("%+v: got %s, %q", c, got, s.Quality.Warnings)
		}
	}
}
