package trace

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

const (
	header        = "timestamp,workload,cpu_cores,memory_bytes\n"
	byteOrderMark = "\ufeff"
)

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
		{Name: "web", Cores: []float64{2, nan, 3}, Bytes: []float64{20, nan, 30}, RequestCores: 4, RequestBytes: 100, FirstCores: 1, FirstBytes: 100},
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

func utf16Of(t testing.TB, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

const (
	clean      = header + "1704067200,café,1.125,2048\n1704067500,café,0.5,1234567\n"
	semicolons = "timestamp;workload;cpu_cores;memory_bytes\n"
)

// exports are the ways in which people save clean.
func exports(t testing.TB) map[string]string {
	times := func(first, second string) string {
		return strings.NewReplacer("1704067200", first, "1704067500", second).Replace(clean)
	}
	return map[string]string{
		"UTF-16, as Excel saves it":   utf16Of(t, unicode.LittleEndian, strings.NewReplacer(",", "\t", "\n", "\r\n").Replace(clean)),
		"big-endian UTF-16":           utf16Of(t, unicode.BigEndian, clean),
		"lone returns":                strings.ReplaceAll(clean, "\n", "\r"),
		"decimal commas":              strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"thousands points":            semicolons + "1704067200;café;1,125;2.048\n1704067500;café;0,5;1.234.567\n",
		"thousands spaces":            semicolons + "1704067200;café;1,125;2 048\n1704067500;café;0,5;1\u00a0234\u00a0567,0\n",
		"quoted, with thousands":      header + `"1704067200", "café","1.125","2,048"` + "\n" + `1704067500,café,0.5,"1,234,567"`,
		"a sep= line":                 "sep=:\n" + strings.ReplaceAll(clean, ",", ":"),
		"titles and blank rows":       "Usage, \"prod\"\n\n" + strings.ReplaceAll(clean, "\n", ",\n  \n,,,\n"),
		"two files joined":            clean + byteOrderMark + clean,
		"names in words":              strings.Replace(clean, "cpu_cores,memory_bytes", "CPU (cores),memoryBytes", 1),
		"an empty field among tabs":   "\ttimestamp\tworkload\tcpu_cores\tmemory_bytes\n\t1704067500\tcafé\t5.0E-1\t1234567\n\t1704067200\tcafé\t1.125\t2048\n",
		"an accent written apart":     strings.Replace(clean, "é", "e\u0301", 1),
		"from Grafana":                byteOrderMark + strings.Replace(times("1704067200000", "1704067500000"), "timestamp", `"Time"`, 1),
		"a time beside the timestamp": "time," + header + "00:00,1704067200,café,1.125,2048\n00:05,1704067500,café,0.5,1234567\n",
		"one pod after another":       "pod," + header + "a,1704067200,café,1.125,2048\nb,1704067500,café,0.5,1234567\n",
		"another measurement":         "restarts," + header + "0,1704067200,café,1.125,2048\n1,1704067260,café,1,1\n1,1704067500,café,0.5,1234567\n",
		"milliseconds":                times("1704067200000", "1704067799999"),
		"nanoseconds":                 times("1704067200000000000", "1.7040675e18"),
		"RFC 3339":                    times("2024-01-01T01:00:00+01:00", "2024-01-01t00:05:00.5z"),
		"times from a database":       times("2023-12-31 19:00:00-05", "2024-01-01 00:05:00 UTC"),
	}
}

func TestExportsReadAsTheCleanFile(t *testing.T) {
	want := &Trace{Start: time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), Steps: 2, Workloads: []Workload{
		{Name: "café", Cores: []float64{1.125, 0.5}, Bytes: []float64{2048, 1234567}},
	}}
	for name, input := range exports(t) {
		t.Run(name, func(t *testing.T) {
			got, err := Read(iotest.OneByteReader(strings.NewReader(input)))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestColumnsThatNameAWorkloadKeepSeriesApart(t *testing.T) {
	for columns, want := range map[string][2]string{
		"namespace,note":               {"dev/web", "prod/web"},
		"k8s.namespace.name,note":      {"dev/web", "prod/web"},
		"Cluster,namespace":            {"dev/x/web", "prod/x/web"},
		"container_name,workload_type": {"x/web/dev", "x/web/prod"},
		"kind,env":                     {"x/dev/web", "x/prod/web"},
	} {
		got, err := Read(strings.NewReader(columns + "," + header + "prod,x,0,web,4,40\ndev,x,0,web,1,10\n"))
		if err != nil {
			t.Fatal(columns, err)
		}
		workloads := []Workload{{Name: want[0], Cores: []float64{1}, Bytes: []float64{10}}, {Name: want[1], Cores: []float64{4}, Bytes: []float64{40}}}
		if diff := cmp.Diff(workloads, got.Workloads); diff != "" {
			t.Error(columns, diff)
		}
	}
}

// endless repeats a byte for ever.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestAnEndlessRowIsRefused(t *testing.T) {
	after := func(start string, e endless) io.Reader { return io.MultiReader(strings.NewReader(start), e) }
	for name, c := range map[string]struct {
		input io.Reader
		where string
	}{
		"the first line": {endless(0), "line 1"},
		"a row":          {after(clean, '1'), "the row after line 3"},
		"fields":         {after(clean, ','), "the row after line 3"},
		"an open quote":  {after(clean+`0,"`, '\n'), "the row after line 3"},
		"gzip":           {strings.NewReader(zipped(t, clean+strings.Repeat("1", 2*mostRowBytes))), "the row after line 3"},
	} {
		if _, err := Read(c.input); err == nil || !strings.HasPrefix(err.Error(), c.where+": it is over the limit of 64 KiB") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	name := strings.Repeat("a", mostRowBytes-len("0,,1,1\n"))
	if got, err := Read(strings.NewReader(header + strings.Repeat("0,"+name+",1,1\n", 3))); err != nil || got.Workloads[0].Name != name {
		t.Errorf("rows at the limit: %v", err)
	}
}

func TestAPointBetweenCommasIsDecimal(t *testing.T) {
	got, err := Read(strings.NewReader(header + "0,a,1.234,1\n"))
	if err != nil || got.Workloads[0].Cores[0] != 1.234 {
		t.Errorf("got %+v, %v", got, err)
	}
}

var faults = []struct{ input, want string }{
	{"", "empty"},
	{header, "no rows"},
	{zipMagic, "save it as CSV"},
	{"Usage\ntimestamp;workload;cpu_cores\n", "line 2: no memory_bytes column"},
	{"CPU cores," + header, "line 1: two columns are named cpu_cores"},
	{header + "0,a,1,1\r\n\r\n0,a,1\r\n", "line 4: wrong number of fields"},
	{header + "0,a,0,5,1\n", "line 2: wrong number of fields"},
	{header + "0,a,1,1\n0,\"a,1,1\n", "line 3: extraneous or missing \""},
	{header + "0,a,1,1\n\n0,a,100m,1\n", `line 4: cpu_cores is "100m"`},
	{header + "0,a,NaN,1\n", `line 2: cpu_cores is "NaN"`},
	{header + "0,a,1,+Inf\n", `line 2: memory_bytes is "+Inf"`},
	{header + "0,a,1,1e999\n", `line 2: memory_bytes is "1e999"`},
	{header + "0,a,1,-1\n", `line 2: memory_bytes is "-1"`},
	{header + "0,a,1,\n", `line 2: memory_bytes is ""`},
	{header + "0,a,4000,1\n", "millicores"},
	{header + "0,,1,1\n", "line 2: workload is empty"},
	{header + "0,a\x00,1,1\n", "control character"},
	{header + "0,a,1,\"1,234\"\n", `line 2: memory_bytes is "1,234": its mark could`},
	{semicolons + "0;a;1;1\n0;a;1.234;1\n", `line 3: cpu_cores is "1.234": its mark could`},
	{semicolons + "0;a;0,5;1\n0;a;1.234;1\n", `line 3: cpu_cores is "1.234": line 2 has ","`},
	{semicolons + "0;a;0,5;1.23.456\n", `memory_bytes is "1.23.456"`},
	{"Pod name," + header + "x,0,a,1,1\nx,0,b,1,1\ny,17,a,2,2\n", `lines 2 and 4: the workload "a" has two series at one time, which differ in the column "Pod name"`},
	{"team,colour," + header + "x,,0,a,1,1\nx,,60,a,1,1\ny,,0,a,2,2\n", `lines 2 and 4: the workload "a" has two series at one time, which differ in the column "team" or "colour"`},
	{"namespace," + header + "\x1b,0,a,1,1\n", "control character"},
	{header + "noon,a,1,1\n", `line 2: timestamp is "noon"`},
	{header + "2024-01-02 10:00:00,a,1,1\n", "no time zone"},
	{header + "01/02/2024 10:00,a,1,1\n", "either way round"},
	{header + "202401021200,a,1,1\n", "not between 1970 and 2200"},
	{header + "1.70407E+12,a,1,1\n1.70408E+12,a,1,1\n", "rounded the times"},
	{clean + "0,a,1,1\n", "line 4: a stray timestamp"},
	{clean + "2704067200,a,1,1\n", "line 4: a stray timestamp"},
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	whole := zipped(t, clean)
	for _, test := range append(faults, struct{ input, want string }{whole[:len(whole)-4], "unexpected EOF"}) {
		t.Run(test.want, func(t *testing.T) {
			if _, err := Read(strings.NewReader(test.input)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func FuzzRead(f *testing.F) {
	for _, input := range exports(f) {
		f.Add(input)
	}
	for _, fault := range faults {
		f.Add(fault.input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		tr, err := Read(strings.NewReader(input))
		if err != nil {
			if strings.ContainsAny(err.Error(), "\r\n") {
				t.Fatalf("the error has several lines: %q", err)
			}
			return
		}
		for i, w := range tr.Workloads {
			if len(w.Cores) != tr.Steps || len(w.Bytes) != tr.Steps || i > 0 && tr.Workloads[i-1].Name >= w.Name {
				t.Fatalf("workload %q is off the grid or out of order", w.Name)
			}
			for step, cores := range w.Cores {
				if bytes := w.Bytes[step]; math.IsNaN(cores) != math.IsNaN(bytes) || cores < 0 || cores > mostCores || bytes < 0 || bytes > mostBytes {
					t.Fatalf("step %d of %q has %v cores and %v bytes", step, w.Name, cores, bytes)
				}
			}
		}
	})
}
