// Package e2e_test runs the tare binary, as a user would, against real services.
package e2e_test

import (
	"encoding/json"
	"testing"

	"github.com/tare-k8s/tare/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// rows maps a workload's name to its row.
type rows map[string]map[string]any

func parseRows(t *testing.T, text string) rows {
	t.Helper()
	var list []map[string]any
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		t.Fatal(err)
	}
	byName := rows{}
	for _, row := range list {
		byName[row["workload"].(string)] = row
	}
	if len(byName) != len(list) {
		t.Fatalf("a workload has several rows: %s", text)
	}
	return byName
}
