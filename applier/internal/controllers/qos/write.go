package qos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tare-k8s/tare/applier/internal/journal"
	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/qos"
)

const (
	typeLevel  = "qos"
	typeWindow = "window"
	// levelKey is the key in an action's Before and After.
	levelKey = "qos_level"
)

// change takes a pod from one state to another.
type change struct{ from, to qos.State }

func (c change) needed() bool { return c.from != c.to }

// write sets the level and the original in one patch, and only on the version of the pod that they were worked out from.
func (c change) write(ctx context.Context, cluster client.Writer, pod *corev1.Pod) error {
	type metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	}
	patch, err := json.Marshal(map[string]metadata{"metadata": {pod.ResourceVersion, c.to.Annotations()}})
	if err != nil {
		return err
	}
	target := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
	return cluster.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
}

// action records the change, or the failure to make it. released is the code for a return to the original.
func (c change) action(pod *model.Pod, released model.Code, failure error) model.Action {
	text := fmt.Sprintf("QoS level %s → %s", cmp.Or(c.from.Level, "none"), cmp.Or(c.to.Level, "none"))
	why := model.Note{Code: released, Text: text}
	switch policy := c.from.Mark.Policy; {
	case c.to.Borrowed:
		why = model.Note{Code: model.CodeQoSActive, Text: fmt.Sprintf("%s; policy %q is Active", text, c.to.Mark.Policy)}
	case policy == "":
	case released == model.CodeQoSExpired:
		why.Text += fmt.Sprintf("; policy %q has Expired for this pod", policy)
	case released == model.CodeQoSOff:
		why.Text += fmt.Sprintf("; policy %q is lifted, as time-based QoS is switched off", policy)
	default:
		why.Text += fmt.Sprintf("; policy %q is lifted", policy)
	}
	outcome := model.OutcomeApplied
	if failure != nil {
		outcome, why = model.OutcomeFailed, model.Note{Code: model.CodeAPIError, Text: why.Text + ": " + failure.Error()}
	}
	action := journal.About(pod, "", typeLevel, outcome, why)
	action.Before, action.After = levelOf(c.from), levelOf(c.to)
	return action
}

func levelOf(s qos.State) map[string]int64 {
	level, _ := model.ParseQoSLevel(s.Level)
	return map[string]int64{levelKey: int64(level)}
}
