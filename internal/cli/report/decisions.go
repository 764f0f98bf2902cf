package report

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// Decisions returns what writes each scored step as CSV.
func Decisions(w io.Writer) func(backtest.Step) error {
	names := map[string]string{}
	text := []byte("timestamp,workload,node,cpu_request_cores,memory_request_bytes,memory_limit_bytes,replica\n")
	return func(step backtest.Step) error {
		at := strconv.FormatInt(step.At.Unix(), 10) + ","
		for _, pod := range step.Pods {
			name, known := names[pod.Workload]
			if !known {
				name = quoted(pod.Workload)
				names[pod.Workload] = name
			}
			text = append(append(text, at...), name...)
			text = strconv.AppendInt(append(text, ','), int64(pod.Node), 10)
			text = appendCores(append(text, ','), pod.Requests.CPU)
			for _, value := range [...]int64{int64(pod.Requests.Memory), int64(pod.Limits.Memory), int64(pod.Replica)} {
				text = strconv.AppendInt(append(text, ','), value, 10)
			}
			text = append(text, '\n')
		}
		_, err := w.Write(text)
		text = text[:0]
		return err
	}
}

// appendCores is exact, since it uses no float.
func appendCores(text []byte, m model.Millicores) []byte {
	text = strconv.AppendInt(text, int64(m/model.Core), 10)
	if m %= model.Core; m > 0 {
		text = append(text, '.')
	}
	for place := model.Core / 10; m > 0; m, place = m%place, place/10 {
		text = append(text, '0'+byte(m/place))
	}
	return text
}

// WriteTrace writes a trace in the form that trace.Read takes. A workload's first row has its earliest requests, and the rest its latest.
func WriteTrace(w io.Writer, tr *trace.Trace) error {
	text := []byte("timestamp,workload,cpu_cores,memory_bytes,cpu_request_cores,memory_request_bytes")
	someEnd := slices.ContainsFunc(tr.Workloads, func(w trace.Workload) bool { return len(w.Ends) > 0 })
	if someEnd {
		text = append(text, ",workload_ends"...)
	}
	text = append(text, '\n')
	for i := range tr.Workloads {
		workload := &tr.Workloads[i]
		name, requestCores, requestBytes := quoted(workload.Name), workload.FirstCores, workload.FirstBytes
		for step := workload.From; step < workload.To(); step++ {
			if !workload.Has(step) {
				continue
			}
			text = append(append(strconv.AppendInt(text, tr.Time(step).Unix(), 10), ','), name...)
			cores, bytes := workload.At(step)
			for _, value := range [...]float64{cores, bytes, requestCores, requestBytes} {
				text = strconv.AppendFloat(append(text, ','), value, 'f', -1, 64)
			}
			if _, ends := slices.BinarySearch(workload.Ends, step); ends {
				text = append(text, ",1"...)
			} else if someEnd {
				text = append(text, ",0"...)
			}
			text, requestCores, requestBytes = append(text, '\n'), workload.RequestCores, workload.RequestBytes
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
		text = text[:0]
	}
	return nil
}

// quoted makes a name a CSV field. It is too slow for each of millions of rows.
func quoted(name string) string {
	// Only cell's apostrophe is taken, since JSON would alter a name that is not UTF-8.
	if encoded, _ := json.Marshal(name); strings.HasPrefix(cell(encoded), "'") && name[0] != '\'' {
		name = "'" + name
	}
	if strings.ContainsAny(name, ",;\"\r\n") {
		name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}
