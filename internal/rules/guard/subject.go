// Package guard holds the guard rails: pure rules that bring a proposed pod size
// within what is safe. The recommender runs them on stored pods, the applier on live ones.
//
// A guard rail is a func(*Proposal) in one of three lists, which run in this order: exclusions leave a resource
// alone, precautions adjust a size for the workload's sake, and admissibility is what Kubernetes would refuse.
package guard

import (
	"slices"
	"strings"
	"time"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Subject is a pod with all around it that restricts its size.
type Subject struct {
	Pod *model.Pod
	// Owners holds the labels and annotations of the pod's controllers, nearest first.
	Owners []model.Meta
	// Unread is the kind of a further controller that Tare may not read; else empty.
	Unread    string
	Namespace *model.Namespace
	Config    *config.Sizing
	Now       time.Time
	// ClusterPaused is true while the marker on kube-system is set.
	ClusterPaused bool
	// MaxRequests is the most that the pod can request and still have a node; 0 if unknown.
	MaxRequests model.Resources
	// OldResize is true where Kubernetes is too old to add or lower a memory limit in place.
	OldResize bool
	// Incidents holds, by container, those known of the pod's whole workload.
	Incidents map[string]model.Incidents
	// HPAPlans is what the latest run found of the workload's HPAs. Unplanned is true if no run is known.
	HPAPlans  []model.HPAPlan
	Unplanned bool
	Supposed  Supposition
}

// NewSubject is the one way from a cluster's objects to the guard rails' input, for stored and live pods alike.
// owners is parallel to pod.Owners.
func NewSubject(pod *model.Pod, owners []model.Owner, namespace *model.Namespace, clusterPaused bool, cfg *config.Sizing, now time.Time) Subject {
	s := Subject{Pod: pod, Namespace: namespace, ClusterPaused: clusterPaused, Config: cfg, Now: now}
	for i := range pod.Owners {
		if owners[i].Forbidden {
			s.Unread = owners[i].Kind
		} else if pod.OwnerSpeaks(i) {
			s.Owners = append(s.Owners, owners[i].Meta)
		}
	}
	return s
}

// Lookup finds a user's setting on the pod, else its workload, else its namespace.
func (s Subject) Lookup(key string) (string, bool) {
	if s.bare() {
		return "", false
	}
	if v, ok := s.Pod.Lookup(key); ok {
		return v, true
	}
	for _, owner := range s.Owners {
		if v, ok := owner.Lookup(key); ok {
			return v, true
		}
	}
	return s.Namespace.Lookup(key)
}

// bare reports whether there is no setting to find. A proposal looks for dozens.
func (s Subject) bare() bool {
	return s.Pod.Bare() && s.Namespace.Bare() && !slices.ContainsFunc(s.Owners, func(m model.Meta) bool { return !m.Bare() })
}

// Paused reports whether a marker stops all changes to the pod.
func (s Subject) Paused() bool { return s.ClusterPaused || s.Namespace.Pauses(model.KeyPaused) }

// Mode is the pod's mode. A pause turns apply into recommend, which writes
// nothing; and so do RecommendOnly and a mode that can't be read.
func (s Subject) Mode() model.Mode {
	mode := s.Config.Mode
	if v, ok := s.word(model.KeyMode); ok {
		mode = model.Mode(v)
	}
	if !mode.Valid() || mode == model.ModeApply && (s.Paused() || s.Config.RecommendOnly) {
		return model.ModeRecommend
	}
	return mode
}

// Ranking is the pod's place in the order of eviction, given its workload's active
// replicas. Where its containers' settings differ, the most protective counts.
func (s Subject) Ranking(replicas int) model.Ranking {
	controller := s.Pod.Controller()
	if controller == "" || controller == model.KindDaemonSet {
		return model.RankNoEviction
	}
	switch chosen := s.chosenRanking(); {
	case chosen != "":
		return chosen
	case controller == model.KindStatefulSet || replicas <= 1:
		return model.RankMedium
	}
	return model.RankLow
}

// chosenRanking is empty if the user chose none.
func (s Subject) chosenRanking() (chosen model.Ranking) {
	for i := range s.Pod.Containers {
		bounds, err := s.bounds(&s.Pod.Containers[i])
		if err != nil {
			return model.RankNoEviction
		}
		if protection[bounds.Ranking] > protection[chosen] {
			chosen = bounds.Ranking
		}
	}
	return chosen
}

func noEviction() model.Note {
	return Skip(model.CodeProtected, "the pod's ranking is %s", model.RankNoEviction)
}

// RunsToCompletion protects a pod whose eviction would count as a failure, and may be its Job's last.
func RunsToCompletion() model.Note {
	return Skip(model.CodeProtected, "the pod runs to completion, so its work would be lost")
}

// Protection says why the pod is never moved; zero if it may be.
func (s Subject) Protection() model.Note {
	switch {
	case s.Pod.Namespace == "kube-system":
		return Skip(model.CodeProtected, "the webhook exempts the pod's namespace, so a replacement would not be sized")
	// The number of replicas only tells low from medium.
	case s.Ranking(1) == model.RankNoEviction:
		return noEviction()
	case s.Pod.Controller() == model.KindJob:
		return RunsToCompletion()
	}
	return s.OptOut()
}

// OptOut says how the pod's owner has asked that it never be evicted; zero if they have not.
func (s Subject) OptOut() model.Note {
	safe, _ := s.Pod.Lookup(model.KeySafeToEvict)
	switch {
	case s.chosenRanking() == model.RankNoEviction:
		return noEviction()
	// Karpenter also takes a duration, so any value but false protects.
	case s.Pod.Pauses(model.KeyDoNotDisrupt):
		return Skip(model.CodeProtected, "the pod has %s", model.KeyDoNotDisrupt)
	case strings.EqualFold(safe, "false"):
		return Skip(model.CodeProtected, "the pod has %s=false", model.KeySafeToEvict)
	}
	return model.Note{}
}

// Movable reports whether an eviction could take the pod to a node with room.
func (s Subject) Movable() bool { return s.Config.Evict && s.Protection() == model.Note{} }

var protection = map[model.Ranking]int{model.RankLow: 1, model.RankMedium: 2, model.RankHigh: 3, model.RankNoEviction: 4}
