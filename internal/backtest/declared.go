package backtest

import (
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// Declared is the name of AsDeclared among the strategies.
const Declared = "declared"

// AsDeclared is the policy of a cluster without a right-sizer: each pod has the size that its owner last declared.
func AsDeclared(Setup) Policy { return asDeclared{} }

type asDeclared struct{}

func (asDeclared) Observe(time.Time, []Usage) {}

func (asDeclared) Decide(time.Time, []*Node) []*Pod { return nil }

func (asDeclared) Admit(pod *Pod) []model.Size {
	if latest := pod.replica.Latest; latest != nil {
		return latest
	}
	return pod.Sizes()
}
