package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"

	"github.com/tare-k8s/tare/internal/model"
)

// documentLine is one line of a run's document, with one field set. Lines keep
// a large run from being held as JSON all at once, and the model's own types
// make each field that they gain survive the trip.
type documentLine struct {
	Run      *model.Decisions      `json:"run,omitempty"`
	Workload *model.Recommendation `json:"workload,omitempty"`
	Pod      *model.PodPlan        `json:"pod,omitempty"`
}

func encodeDecisions(d *model.Decisions) ([]byte, error) {
	var document bytes.Buffer
	zip, err := gzip.NewWriterLevel(&document, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	lines := json.NewEncoder(zip)
	head := *d
	head.Workloads, head.Pods = nil, nil
	err = lines.Encode(documentLine{Run: &head})
	for i := 0; err == nil && i < len(d.Workloads); i++ {
		err = lines.Encode(documentLine{Workload: &d.Workloads[i]})
	}
	for i := 0; err == nil && i < len(d.Pods); i++ {
		err = lines.Encode(documentLine{Pod: &d.Pods[i]})
	}
	err = errors.Join(err, zip.Close())
	return document.Bytes(), err
}

func decodeDecisions(document []byte) (d model.Decisions, err error) {
	zip, err := gzip.NewReader(bytes.NewReader(document))
	if err != nil {
		return d, err
	}
	lines := json.NewDecoder(zip)
	for {
		var line documentLine
		switch err := lines.Decode(&line); {
		case errors.Is(err, io.EOF):
			return d, nil
		case err != nil:
			return d, err
		case line.Run != nil:
			d = *line.Run
		case line.Workload != nil:
			d.Workloads = append(d.Workloads, *line.Workload)
		case line.Pod != nil:
			d.Pods = append(d.Pods, *line.Pod)
		}
	}
}
