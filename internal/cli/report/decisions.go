package report

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/tare-k8s/tare/internal/backtest"
	"github.com/tare-k8s/tare/internal/backtest/trace"
	"github.com/tare-k8s/tare/internal/model"
)

// Decisions returns what writes each scored step as CSV, in the order of the workloads. Nodes count from 0.
func Decisions(w io.Writer, tr *trace.Trace) func(backtest.Step) error {
	names, nodeOf := quotedNames(tr), make([]int64, len(tr.Workloads))
	text := []byte("timestamp,workload,node,cpu_request_cores,memory_request_bytes,memory_limit_bytes\n")
	return func(step backtest.Step) error {
		for node, workloads := range step.Nodes {
			for _, i := range workloads {
				nodeOf[i] = int64(node)
			}
		}
		at := strconv.FormatInt(step.At.Unix(), 10) + ","
		for i, size := range step.Sizes {
			text = append(append(text, at...), names[i]...)
			text = strconv.AppendInt(append(text, ','), nodeOf[i], 10)
			text = appendCores(append(text, ','), size.Requests.CPU)
			text = strconv.AppendInt(append(text, ','), int64(size.Requests.Memory), 10)
			text = strconv.AppendInt(append(text, ','), int64(size.Limits.Memory), 10)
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

// WriteTrace writes a trace in the form that trace.Read takes.
func WriteTrace(w io.Writer, tr *trace.Trace) error {
	names := quotedNames(tr)
	text := []byte("timestamp,workload,cpu_cores,memory_bytes,cpu_request_cores,memory_request_bytes\n")
	for i := range tr.Workloads {
		workload := &tr.Workloads[i]
		for step := range tr.Steps {
			if !workload.Has(step) {
				continue
			}
			text = append(append(strconv.AppendInt(text, tr.Time(step).Unix(), 10), ','), names[i]...)
			for _, value := range [...]float64{workload.Cores[step], workload.Bytes[step], workload.RequestCores, workload.RequestBytes} {
				text = strconv.AppendFloat(append(text, ','), value, 'f', -1, 64)
			}
			text = append(text, '\n')
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
		text = text[:0]
	}
	return nil
}

// quotedNames makes each name a CSV field once, rather than in each of millions of rows.
func quotedNames(tr *trace.Trace) []string {
	names := make([]string, len(tr.Workloads))
	for i := range tr.Workloads {
		name := tr.Workloads[i].Name
		// Only cell's apostrophe is taken, since JSON would alter a name that is not UTF-8.
		if encoded, _ := json.Marshal(name); strings.HasPrefix(cell(encoded), "'") && name[0] != '\'' {
			name = "'" + name
		}
		if strings.ContainsAny(name, ",;\"\r\n") {
			name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
		names[i] = name
	}
	return names
}
