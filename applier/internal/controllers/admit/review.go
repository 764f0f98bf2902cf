package admit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// longestBody leaves room around the 3 MiB that the API server accepts for an object.
	longestBody = 4 << 20
	// mostCommas bounds the values in a body. Three bytes of a list can decode to a container of 400.
	mostCommas = 100_000
)

var errTooLarge = fmt.Errorf("a review may have at most %d bytes and %d commas", longestBody, mostCommas)

// Request is what Tare reads of an AdmissionRequest. With the pod as a typed field, the body is decoded once.
type Request struct {
	UID         types.UID               `json:"uid"`
	Kind        metav1.GroupVersionKind `json:"kind"`
	SubResource string                  `json:"subResource"`
	Namespace   string                  `json:"namespace"`
	Operation   admissionv1.Operation   `json:"operation"`
	UserInfo    userInfo                `json:"userInfo"`
	DryRun      bool                    `json:"dryRun"`
	Pod         corev1.Pod              `json:"object"`

	// length is the body's, in bytes.
	length int
}

type userInfo struct {
	Username string `json:"username"`
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Read decodes a review. After an error the request holds what could be read, which may include the UID.
func Read(w http.ResponseWriter, r *http.Request) (*Request, error) {
	var review struct {
		Request Request `json:"request"`
	}
	if r.ContentLength > longestBody {
		return &review.Request, errTooLarge
	}
	body := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, longestBody))
	if _, long := errors.AsType[*http.MaxBytesError](err); long || bytes.Count(body.Bytes(), []byte(",")) > mostCommas {
		err = errTooLarge
	} else if err == nil {
		err = checkQuantities(body.Bytes())
	}
	if err == nil {
		err = json.Unmarshal(body.Bytes(), &review)
	}
	if review.Request.length = body.Len(); err == nil && review.Request.UID == "" {
		err = errors.New("it has no request.uid")
	}
	return &review.Request, err
}

// reject answers a body that is no review. To the API server that is a failed call, which it ignores.
func reject(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if errors.Is(err, errTooLarge) {
		status = http.StatusRequestEntityTooLarge
	}
	http.Error(w, fmt.Sprintf("can't read the AdmissionReview: %.200s", err), status)
}

func (r *Request) createsPod() bool {
	return r.Operation == admissionv1.Create && r.SubResource == "" && r.Kind == metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}
}

// Allow answers a review, with a JSON patch or nil. No review is denied.
func Allow(w http.ResponseWriter, uid types.UID, patch []byte) {
	response := admissionv1.AdmissionResponse{UID: uid, Allowed: true}
	if patch != nil {
		response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	// If the API server has hung up, it has admitted the pod.
	_ = json.NewEncoder(w).Encode(&admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Response: &response,
	})
}
