// Package guard holds the guard rails: pure rules that bring a proposed pod size
// within what is safe. The recommender runs them on stored pods, the applier on live ones.
package guard

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tare-k8s/tare/internal/config"
	"github.com/tare-k8s/tare/internal/model"
)

// Subject is a pod with all around it that restricts its size.
type Subject struct {
	Pod *model.Pod
	// Owners holds the labels and annotations of the pod's controllers, nearest first.
	Owners    []model.Meta
	Namespace *model.Namespace
	Config    *config.Sizing
}

// Lookup finds a user's setting on the pod, else its workload, else its namespace.
func (s Subject) Lookup(key string) (string, bool) {
	if v, ok := s.Pod.Lookup(key); ok {
		return v, true
	}
	return s.LookupAbove(key)
}

// LookupAbove finds a key on the pod's workload, else its namespace.
func (s Subject) LookupAbove(key string) (string, bool) {
	for _, owner := range s.Owners {
		if v, ok := owner.Lookup(key); ok {
			return v, true
		}
	}
	return s.Namespace.Lookup(key)
}

// choice reads a setting that is one of a few words, whatever its case and padding.
func (s Subject) choice(key string) (string, bool) {
	v, ok := s.Lookup(key)
	return strings.ToLower(strings.TrimSpace(v)), ok
}

// Mode is the pod's mode. One that can't be read counts as recommend, which writes nothing.
func (s Subject) Mode() model.Mode {
	v, ok := s.choice(model.KeyMode)
	switch mode := model.Mode(v); {
	case !ok:
		return s.Config.Mode
	case mode.Valid():
		return mode
	}
	return model.ModeRecommend
}

// KeepsGuaranteed reports whether a Guaranteed pod is to be admitted as one.
func (s Subject) KeepsGuaranteed() bool {
	v, ok := s.choice(model.KeyKeepGuaranteed)
	if !ok {
		return s.Config.KeepGuaranteed
	}
	keep, err := strconv.ParseBool(v)
	return keep || err != nil
}

// Ranking is the pod's place in the order of eviction, given its workload's
// active replicas. One that can't be read counts as no-eviction.
func (s Subject) Ranking(replicas int) model.Ranking {
	controller := s.Pod.Lineage().Controller
	v, ok := s.choice(model.KeyEvictionRanking)
	switch {
	case controller == "" || controller == model.KindDaemonSet:
		return model.RankNoEviction
	case ok && validRanking(v):
		return model.Ranking(v)
	case ok:
		return model.RankNoEviction
	case controller == model.KindStatefulSet || replicas <= 1:
		return model.RankMedium
	}
	return model.RankLow
}

func validRanking(v string) bool {
	r := model.Ranking(v)
	return r == model.RankLow || r == model.RankMedium || r == model.RankHigh || r == model.RankNoEviction
}

// badSettings tells the user of each setting that was read in its safest sense.
func badSettings(p *Proposal) {
	check := func(key string, valid func(string) bool, assumed string) {
		if v, ok := p.choice(key); ok && !valid(v) {
			p.noteAll(model.Note{Code: model.CodeBadSetting, Text: fmt.Sprintf("%s=%q is not valid, and counts as %s", key, v, assumed)})
		}
	}
	check(model.KeyMode, func(v string) bool { return model.Mode(v).Valid() }, string(model.ModeRecommend))
	check(model.KeyEvictionRanking, validRanking, string(model.RankNoEviction))
	check(model.KeyKeepGuaranteed, func(v string) bool { _, err := strconv.ParseBool(v); return err == nil }, "true")
}
