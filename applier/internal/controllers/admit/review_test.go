package admit

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	scheduling "github.com/tare-k8s/tare/api/scheduling/v1alpha1"
	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/placement"
)

func reviewOf(pod string) string { return `{"request":{"uid":"1","object":` + pod + `}}` }

func post(body string) *http.Request {
	return httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/", strings.NewReader(body))
}

func TestWhatIsNoReviewGetsA4xx(t *testing.T) {
	handler := NewHandler(&Controller{Config: new(config.Default())})
	long := strings.Repeat(" ", longestBody) + reviewOf("{}")
	chunked := post(long)
	chunked.ContentLength = -1
	for name, c := range map[string]struct {
		request *http.Request
		want    int
	}{
		"a review of no pod": {post(reviewOf("{}")), http.StatusOK},
		"empty":              {post(""), http.StatusBadRequest},
		"no request":         {post("{}"), http.StatusBadRequest},
		"cut short":          {post(reviewOf("{}")[:20]), http.StatusBadRequest},
		"nested deeply":      {post(strings.Repeat("[", 1<<20)), http.StatusBadRequest},
		"a bad quantity":     {post(reviewOf(`{"spec":{"overhead":{"cpu":"much"}}}`)), http.StatusBadRequest},
		"a vast exponent":    {post(reviewOf(`{"spec":{"containers":[{"resources":{"limits":{"cpu":"1e-999999999"}}}]}}`)), http.StatusBadRequest},
		"an unquoted one":    {post(reviewOf(`{"spec":{"volumes":[{"emptyDir":{"sizeLimit":1E-999999999}}]}}`)), http.StatusBadRequest},
		"a million digits":   {post(reviewOf(`{"spec":{"overhead":{"cpu":"` + strings.Repeat("7", 1<<20) + `"}}}`)), http.StatusBadRequest},
		"a hash like one":    {post(reviewOf(`{"metadata":{"labels":{"limits":"12e45678"}},"spec":{"hostname":"12e45678"}}`)), http.StatusOK},
		"too long":           {post(long), http.StatusRequestEntityTooLarge},
		"too long, chunked":  {chunked, http.StatusRequestEntityTooLarge},
		"too many values":    {post(reviewOf(`{"spec":{"containers":[` + strings.Repeat("{},", mostCommas) + `{}]}}`)), http.StatusRequestEntityTooLarge},
	} {
		reply := httptest.NewRecorder()
		if handler.ServeHTTP(reply, c.request); reply.Code != c.want {
			t.Errorf("%s: status %d, want %d", name, reply.Code, c.want)
		}
	}
}

// FuzzReview checks that any body is refused or read, and that steering then gives a JSON patch and a readable record.
func FuzzReview(f *testing.F) {
	f.Add(reviewOf(`{}`))
	f.Add(`{"request":null}`)
	f.Add(reviewOf(`{"metadata":{"annotations":{"joulie.io/workload-class":"performance","tare.sh/admitted-placement":"{\"scheduler\":\"\\\\\"}"}},"spec":{"schedulerName":"x"}}`))
	f.Add(reviewOf(`{"spec":{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{},{"matchExpressions":[{"key":"a","operator":"Gt","values":["1"]}]}]}}}}}`))
	cfg := config.Default()
	cfg.Power.Enabled, cfg.Placement.SchedulerName = true, "tare"
	policy, err := placement.Compile(&scheduling.ResourcePolicy{ObjectMeta: metav1.ObjectMeta{Name: "p"}, Spec: scheduling.ResourcePolicySpec{
		Strategy: scheduling.StrategyRequired, Units: []scheduling.Unit{{NodeSelector: metav1.LabelSelector{MatchLabels: map[string]string{"pool": "a"}}}},
	}})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, body string) {
		reply := httptest.NewRecorder()
		request, err := Read(reply, post(body))
		if err != nil {
			if reject(reply, err); reply.Code/100 != 4 || reply.Body.Len() > 1000 {
				t.Fatalf("status %d with %d bytes", reply.Code, reply.Body.Len())
			}
			return
		}
		edit, _ := steer(request, []*placement.Policy{policy}, &cfg)
		if !json.Valid(edit.encode()) {
			t.Fatalf("the patch is not JSON: %s", edit.encode())
		}
		if record, err := kube.Annotation[steeringV1](&request.Pod, model.KeyAdmittedPlacement); len(edit) > 0 && (err != nil || record == steeringV1{}) {
			t.Fatalf("the patch %s is not on record: %v", edit.encode(), err)
		}
	})
}
