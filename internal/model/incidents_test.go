package model

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestIncidentsThatDecodeCanBeStored(t *testing.T) {
	const form = `{"kills":[{"at":"TIME","limitBytes":1}],"hold":{"until":"TIME","size":{},"reason":"why"}}`
	at := func(time string) string { return strings.ReplaceAll(form, "TIME", time) }
	for text, want := range map[string]string{
		"2026-12-25T00:00:00+24:00": at("2026-12-24T00:00:00Z"),
		// JSON can write this zone, but the run's document can't.
		"2026-12-25T00:00:00-00:01": at("2026-12-25T00:01:00Z"),
		"9999-12-31T23:00:00-02:00": "{}",
		"0000-01-01T00:00:00+01:00": "{}",
	} {
		var in Incidents
		if err := json.Unmarshal([]byte(at(text)), &in); err != nil {
			t.Fatal(err)
		}
		if got, err := json.Marshal(in); err != nil || string(got) != want {
			t.Errorf("%s: got %s and %v, want %s", text, got, err, want)
		}
	}
}
