package admit

import (
	"bytes"
	"encoding/json"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// longestBody leaves room around the 3 MiB that the API server accepts for an object.
const longestBody = 4 << 20

// Request is what Tare reads of an AdmissionRequest. With the pod as a typed field, the body is decoded once.
type Request struct {
	UID         types.UID               `json:"uid"`
	Kind        metav1.GroupVersionKind `json:"kind"`
	SubResource string                  `json:"subResource"`
	Namespace   string                  `json:"namespace"`
	Operation   admissionv1.Operation   `json:"operation"`
	DryRun      bool                    `json:"dryRun"`
	Pod         corev1.Pod              `json:"object"`
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Read decodes a review. After an error the request holds what could be read, which may include the UID.
func Read(w http.ResponseWriter, r *http.Request) (*Request, error) {
	var review struct {
		Request Request `json:"request"`
	}
	body := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, longestBody))
	if err == nil {
		err = json.Unmarshal(body.Bytes(), &review)
	}
	return &review.Request, err
}

func (r *Request) createsPod() bool {
	return r.Operation == admissionv1.Create && r.SubResource == "" && r.Kind == metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}
}

// Allow answers a review, with a JSON patch or nil. There is no other answer.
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
