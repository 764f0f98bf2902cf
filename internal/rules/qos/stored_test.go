package qos

import "testing"

// The annotations are what the first release writes, and never change.
func TestAStoredLevelOpens(t *testing.T) {
	got := StateOf(map[string]string{
		"volcano.sh/qos-level": "BE", "volcano.sh/original-qos-level": "LS", "tare.sh/qos-policy": `{"policy":"night","level":"BE"}`,
	})
	if want := (State{Level: "BE", Borrowed: true, Original: "LS", Mark: Mark{Policy: "night", Level: "BE"}}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
