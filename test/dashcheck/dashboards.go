// Package dashcheck reads the committed dashboards, and gives their queries as Grafana would send them.
// It serves checks and benchmarks. The dashboards are defined in grafana/internal/boards.
package dashcheck

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tare-k8s/tare/test/checkout"
)

// The parts of Grafana's JSON that bear on queries.
type (
	dashboard struct {
		UID        string
		Time       struct{ From string }
		Templating struct{ List []variable }
		Panels     []panel
	}
	variable struct {
		Type, Name, Query, AllValue string
		IncludeAll                  bool
	}
	panel struct {
		Type, Title   string
		MaxDataPoints int
		Targets       []struct{ RefID, RawSQL string }
		FieldConfig   struct{ Overrides []override }
	}
	override struct {
		Matcher    struct{ Options string }
		Properties []struct {
			ID    string
			Value json.RawMessage
		}
	}
)

func dashboards() ([]dashboard, error) {
	dir := checkout.Path("grafana", "dashboards")
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var all []dashboard
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		var d dashboard
		content, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(content, &d)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
		all = append(all, d)
	}
	return all, nil
}
