package format

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/golang/snappy"

	"github.com/tare-k8s/tare/internal/model"
)

// documentVersion is the first byte of a run's document.
const documentVersion = 1

// documentHead opens the rest of the document: a compressed gob stream, in which each workload
// and pod follows as a value of its own, so that a large run is never held encoded all at once.
type documentHead struct {
	// Rest is a runV1 as JSON, because gob can't tell a pointer to 0 from nil.
	Rest            []byte
	Workloads, Pods int
}

// EncodeDocument writes a run's decisions, without their State.
func EncodeDocument(d *model.Decisions) ([]byte, error) {
	rest, err := json.Marshal(storeRun(*d))
	if err != nil {
		return nil, err
	}
	document := bytes.NewBuffer([]byte{documentVersion})
	zip := snappy.NewBufferedWriter(document)
	stream := gob.NewEncoder(zip)
	err = errors.Join(
		stream.Encode(documentHead{Rest: rest, Workloads: len(d.Workloads), Pods: len(d.Pods)}),
		encodeEach(stream, d.Workloads, storeRecommendation),
		encodeEach(stream, d.Pods, storePodPlan),
		zip.Close(),
	)
	return document.Bytes(), err
}

// DecodeDocument is the reverse of EncodeDocument.
func DecodeDocument(document []byte) (d model.Decisions, err error) {
	if len(document) == 0 || document[0] != documentVersion {
		return d, fmt.Errorf("%w: use the recommender's version of Tare, or wait for the next run", ErrUnknown)
	}
	stream := gob.NewDecoder(snappy.NewReader(bytes.NewReader(document[1:])))
	var head documentHead
	if err := stream.Decode(&head); err != nil {
		return d, err
	}
	var run runV1
	if err := json.Unmarshal(head.Rest, &run); err != nil {
		return d, err
	}
	d = loadRun(run)
	if d.Workloads, err = decodeEach(stream, head.Workloads, loadRecommendation); err != nil {
		return d, err
	}
	d.Pods, err = decodeEach(stream, head.Pods, loadPodPlan)
	return d, err
}

func encodeEach[S, M any](stream *gob.Encoder, values []M, store func(M) S) error {
	var stored S
	for i := range values {
		stored = store(values[i])
		if err := stream.Encode(&stored); err != nil {
			return err
		}
	}
	return nil
}

func decodeEach[S, M any](stream *gob.Decoder, count int, load func(S) M) ([]M, error) {
	if count <= 0 {
		return nil, nil
	}
	values := make([]M, count)
	var stored, zero S
	for i := range values {
		// The stream leaves out fields that are zero, and they must not keep the previous value.
		stored = zero
		if err := stream.Decode(&stored); err != nil {
			return nil, err
		}
		values[i] = load(stored)
	}
	return values, nil
}
