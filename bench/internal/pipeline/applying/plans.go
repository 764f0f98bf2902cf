package applying

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/internal/kube"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/store"
	"github.com/tare-k8s/tare/test/testenv"
)

// raisedPods is how many pods a plan changes. Nodes are taken in any order, so the last of them comes near the end of the pass.
const raisedPods = 100

// planner stands in for the recommender.
type planner struct {
	*cluster
	client client.Client
	store  *store.Store
}

// follow publishes a plan that raises some pods, and returns once they have that size and are otherwise unchanged.
func (p *planner) follow(ctx context.Context, applier *testenv.Service, round int) error {
	want := make([]corev1.Pod, raisedPods)
	for i := range want {
		plan := &p.plan.Pods[i*(len(p.plan.Pods)/raisedPods)+round]
		if err := p.client.Get(ctx, client.ObjectKey{Namespace: plan.Workload.Namespace, Name: plan.Pod}, &want[i]); err != nil {
			return err
		}
		app := &plan.Containers[0]
		app.Target.Requests.Memory = app.Declared.Requests.Memory
		kube.SetSize(&want[i].Spec.Containers[0], app.Target)
	}
	p.plan.At = time.Now()
	p.plan.Through = p.plan.At
	err := p.store.Recommend(ctx, store.Run{At: p.plan.At, Wait: true}, func(context.Context) (model.Decisions, error) { return p.plan, nil })
	if err != nil {
		return err
	}
	return applier.Await(ctx, time.Second, patience, func(ctx context.Context) error {
		for ; len(want) > 0; want = want[1:] {
			var got corev1.Pod
			if err := p.client.Get(ctx, client.ObjectKeyFromObject(&want[0]), &got); err != nil {
				return err
			}
			if same := equality.Semantic.DeepEqual; !same(got.Spec, want[0].Spec) || !same(got.Annotations, want[0].Annotations) {
				return fmt.Errorf("%s/%s is not as planned", got.Namespace, got.Name)
			}
		}
		return nil
	})
}
