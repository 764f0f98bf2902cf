package qos

import (
	"encoding/json"
	"strconv"

	"github.com/tare-k8s/tare/internal/model"
)

// State is what a pod's annotations say of its level. Levels are kept as spelt, and are empty for none.
type State struct {
	Level string
	// Borrowed is true while Original is to come back.
	Borrowed bool
	Original string
	Mark     Mark
}

// Mark is the value of model.KeyQoSPolicy. Its level tells Tare's own write from a user's later edit.
type Mark struct {
	Policy string `json:"policy"`
	Level  string `json:"level"`
}

// StateOf reads a pod's annotations.
func StateOf(annotations map[string]string) State {
	s := State{Level: annotations[model.KeyQoSLevel]}
	s.Original, s.Borrowed = annotations[model.KeyOriginalQoSLevel]
	if text, marked := annotations[model.KeyQoSPolicy]; marked {
		var mark Mark
		if json.Unmarshal([]byte(text), &mark) == nil {
			s.Borrowed, s.Mark = true, mark
		}
	}
	return s
}

// own is the level that the pod's owner wants: the original, unless someone has set another since.
func (s State) own() string {
	if edited := s.Mark.Level != "" && s.Mark.Level != s.Level; edited || !s.Borrowed {
		return s.Level
	}
	return s.Original
}

// Under is the state that the pod should have under a policy, or with a nil one, under none.
func (s State) Under(p *Policy, numbers bool) State {
	if p == nil {
		return State{Level: s.own()}
	}
	level := p.Level.Name()
	if numbers {
		level = strconv.Itoa(int(p.Level))
	}
	return State{Level: level, Borrowed: true, Original: s.own(), Mark: Mark{Policy: p.Name, Level: level}}
}

// Annotations is the state as the values of a merge patch, where nil removes a key.
func (s State) Annotations() map[string]*string {
	values := map[string]*string{model.KeyQoSLevel: nil, model.KeyOriginalQoSLevel: nil, model.KeyQoSPolicy: nil}
	if s.Level != "" {
		values[model.KeyQoSLevel] = &s.Level
	}
	if s.Borrowed {
		// Two strings always encode.
		mark, _ := json.Marshal(s.Mark)
		values[model.KeyOriginalQoSLevel], values[model.KeyQoSPolicy] = &s.Original, new(string(mark))
	}
	return values
}
