package report

import (
	"io"
	"strconv"

	"github.com/tare-k8s/tare/internal/backtest"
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
			text = strconv.AppendFloat(append(text, ','), cores(pod.Requests.CPU), 'f', -1, 64)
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
