package trace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/internal/model"
)

func TestSplit(t *testing.T) {
	tr, err := Read(strings.NewReader(`timestamp,workload,cpu_cores,memory_bytes,cpu_request_cores,memory_request_bytes
0,exactly a quarter,4,17179869184,,
0,by CPU,8.1,300,6,3145728
600,by CPU,3,600,9,3145728
300,by memory,1,17179869186,64,
`))
	if err != nil {
		t.Fatal(err)
	}
	c, err := tr.Split(DefaultNode)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, pod := range c.Pods {
		line := fmt.Sprintf("%s %d asks %v then %v, from %d uses", pod.Workload, pod.Replica, pod.Template.Containers[0].Declared.Requests, pod.Latest, pod.From)
		for step := pod.From; step < pod.To; step++ {
			line += fmt.Sprintf(" %d/%d", pod.Samples(step)[0].CPU.Millicores(), pod.Samples(step)[0].Memory)
		}
		got = append(got, line)
	}
	want := []string{
		"by CPU 0 asks {2 1Mi} then [{{3 1Mi} {0m 0}}], from 0 uses 2700/100 2700/100 1000/200",
		"by CPU 1 asks {2 1Mi} then [{{3 1Mi} {0m 0}}], from 0 uses 2700/100 2700/100 1000/200",
		"by CPU 2 asks {2 1Mi} then [{{3 1Mi} {0m 0}}], from 0 uses 2700/100 2700/100 1000/200",
		"by memory 0 asks {16 16Gi} then [], from 1 uses 500/8589934593 500/8589934593",
		"by memory 1 asks {16 16Gi} then [], from 1 uses 500/8589934593 500/8589934593",
		"exactly a quarter 0 asks {4 16Gi} then [], from 0 uses 4000/17179869184 4000/17179869184 4000/17179869184",
	}
	if !slices.Equal(got, want) || !c.Declares || c.Missing != 4.0/8 {
		t.Errorf("declares %t, misses %v:\n%s", c.Declares, c.Missing, strings.Join(got, "\n"))
	}
	if _, err := tr.Split(model.Resources{CPU: 1, Memory: model.MiB / 8}); err == nil || !strings.Contains(err.Error(), "a larger --node-size") {
		t.Errorf("on tiny nodes: %v", err)
	}
}

func TestAWorkloadThatEndsHasNoPodUntilItsNextSample(t *testing.T) {
	const text = "timestamp,workload,cpu_cores,memory_bytes,workload_ends\n0,web,1,1,\n3000,web,1,1,0\n300,job,1,1,0\n900,job,2,1,1\n1800,job,3,1,1\n"
	tr, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	c, err := tr.Split(DefaultNode)
	want := []string{"job 0: job#0 in 1-4, app 3000 [1000 2000]", "job 1: job#1 in 6-7, app 3000 [3000]", "web 0: web#0 in 0-11, app 4000 [1000]"}
	if got := describe(c.Pods); err != nil || !slices.Equal(got, want) || len(tr.Workloads[0].Cores) != 6 {
		t.Errorf("%v, %d steps held: %q", err, len(tr.Workloads[0].Cores), got)
	}
	if _, err := Read(strings.NewReader(text + "0,job,1,1,2\n")); err == nil || !strings.Contains(err.Error(), `line 7: workload_ends is "2": want 1, 0`) {
		t.Errorf("got %v", err)
	}
}
