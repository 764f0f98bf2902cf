package store

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"

	"github.com/golang/snappy"

	"github.com/tare-k8s/tare/internal/model"
)

// documentFormat is the first byte of a run's document.
const documentFormat = 1

var errUnknownDocument = errors.New("it is damaged, or in the format of a newer Tare: use the recommender's version of Tare, or wait for the next run")

// documentHead opens the rest of the document: a compressed gob stream, in which each workload
// and pod follows as a value of its own, so that a large run is never held encoded all at once.
// The model's own types make each field that they gain survive the trip.
type documentHead struct {
	// Rest is the run without those two lists, as JSON: gob can't tell a pointer to 0 from nil.
	Rest            []byte
	Workloads, Pods int
}

func encodeDecisions(d *model.Decisions) ([]byte, error) {
	rest := *d
	rest.Workloads, rest.Pods = nil, nil
	text, err := json.Marshal(&rest)
	if err != nil {
		return nil, err
	}
	document := bytes.NewBuffer([]byte{documentFormat})
	zip := snappy.NewBufferedWriter(document)
	values := gob.NewEncoder(zip)
	err = errors.Join(
		values.Encode(documentHead{Rest: text, Workloads: len(d.Workloads), Pods: len(d.Pods)}),
		forAll(d.Workloads, values.Encode), forAll(d.Pods, values.Encode), zip.Close(),
	)
	return document.Bytes(), err
}

func decodeDecisions(document []byte) (d model.Decisions, err error) {
	if len(document) == 0 || document[0] != documentFormat {
		return d, errUnknownDocument
	}
	values := gob.NewDecoder(snappy.NewReader(bytes.NewReader(document[1:])))
	var head documentHead
	if err := values.Decode(&head); err != nil {
		return d, err
	}
	if err := json.Unmarshal(head.Rest, &d); err != nil {
		return d, err
	}
	if head.Workloads > 0 {
		d.Workloads = make([]model.Recommendation, head.Workloads)
	}
	if head.Pods > 0 {
		d.Pods = make([]model.PodPlan, head.Pods)
	}
	return d, errors.Join(forAll(d.Workloads, values.Decode), forAll(d.Pods, values.Decode))
}

// forAll gives gob a pointer to each item, until it fails.
func forAll[T any](items []T, code func(any) error) error {
	for i := range items {
		if err := code(&items[i]); err != nil {
			return err
		}
	}
	return nil
}
