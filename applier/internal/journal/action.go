package journal

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/tare-k8s/tare/internal/model"
	"github.com/tare-k8s/tare/internal/rules/guard"
)

// About makes an action about a container of a pod, or about the whole pod if container is empty.
func About(pod *model.Pod, container, actionType string, outcome model.Outcome, why model.Note) model.Action {
	return model.Action{
		Type: actionType, Outcome: outcome, Code: why.Code, Reason: why.Text,
		Workload: pod.Workload(), Pod: pod.Name, Container: container, Node: pod.Node,
		Regarding: model.Object{APIVersion: "v1", Kind: model.KindPod, Name: pod.Name, UID: pod.UID},
	}
}

// Resize makes an action about a container's way from one size to another.
func Resize(pod *model.Pod, container, actionType string, outcome model.Outcome, why model.Note, from, to model.Size) model.Action {
	action := About(pod, container, actionType, outcome, why)
	action.Before, action.After = from.Values(), to.Values()
	return action
}

// AboutNode makes an action about a node.
func AboutNode(name string, uid types.UID, actionType string, outcome model.Outcome, why model.Note) model.Action {
	return model.Action{
		Type: actionType, Outcome: outcome, Code: why.Code, Reason: why.Text, Node: name,
		Regarding: model.Object{APIVersion: "v1", Kind: "Node", Name: name, UID: string(uid)},
	}
}

// APIError is the reason for an action that the API server refused, or that didn't reach it.
func APIError(err error) model.Note { return model.Note{Code: model.CodeAPIError, Text: err.Error()} }

// Notes makes an action for each rule that stopped or adjusted a container's size.
func Notes(p *guard.Proposal, actionType string) []model.Action {
	var actions []model.Action
	for _, c := range p.Containers {
		for _, note := range c.Notes {
			action := About(p.Pod, c.Name, actionType, model.OutcomeClamped, note)
			if action.Before = c.From.Values(); note.Skip {
				action.Outcome = model.OutcomeSkipped
			}
			actions = append(actions, action)
		}
	}
	return actions
}
