package trace

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

const header = "timestamp,workload,cpu_cores,memory_bytes\n"

func zipped(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(text)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestReadLaysSamplesOnTheGrid(t *testing.T) {
	const text = `workload,note,memory_bytes,Timestamp, cpu_cores,cpu_request_cores,memory_request_bytes
web,,30,4200,3,0,
web,,10,3601,2,1,100
web,repeats a step,20,3899.9,1,4,
"db,main",,5,1970-01-01T01:05:00Z,0,,
`
	nan := math.NaN()
	want := &Trace{Start: time.Unix(3600, 0).UTC(), Steps: 3, Workloads: []Workload{
		{Name: "db,main", Cores: []float64{nan, 0, nan}, Bytes: []float64{nan, 5, nan}},
		{Name: "web", Cores: []float64{2, nan, 3}, Bytes: []float64{20, nan, 30}, RequestCores: 4, RequestBytes: 100},
	}}
	spreadsheet := byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n")
	for name, input := range map[string]string{"plain": text, "spreadsheet": spreadsheet, "gzip": zipped(t, spreadsheet)} {
		t.Run(name, func(t *testing.T) {
			got, err := Read(strings.NewReader(input))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got, cmpopts.EquateNaNs()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	whole := zipped(t, header+"0,a,1,1\n")
	var stray strings.Builder
	for i := range 100 {
		fmt.Fprintf(&stray, "1700000000,w%d,1,1\n", i)
	}
	for _, test := range []struct{ input, want string }{
		{"", "empty"},
		{header, "no rows"},
		{"timestamp,workload,cpu_cores\n", "line 1: no memory_bytes column"},
		{"cpu_cores," + header, "line 1: two columns are named cpu_cores"},
		{header + "0,a,1,1\n\n0,a,1\n", "line 4: wrong number of fields"},
		{header + "0,a,1,1\n\n0,a,100m,1\n", `line 4: cpu_cores is "100m"`},
		{header + "0,a,NaN,1\n", `line 2: cpu_cores is "NaN"`},
		{header + "0,a,1,+Inf\n", `line 2: memory_bytes is "+Inf"`},
		{header + "0,a,1,-1\n", `line 2: memory_bytes is "-1"`},
		{header + "0,a,1,\n", `line 2: memory_bytes is ""`},
		{header + "0,,1,1\n", "line 2: workload is empty"},
		{header + "noon,a,1,1\n", `line 2: timestamp is "noon"`},
		{header + "NaN,a,1,1\n", "line 2: timestamp NaN"},
		{header + "1700000000000,a,1,1\n", "not milliseconds"},
		{header + "0,a,1,1\n" + stray.String(), "stray timestamp"},
		{whole[:len(whole)-4], "unexpected EOF"},
	} {
		t.Run(test.want, func(t *testing.T) {
			if _, err := Read(strings.NewReader(test.input)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
