// Package dashcheck reads the committed dashboards, and gives their queries as Grafana would send them.
// It serves checks and benchmarks. The dashboards are defined in grafana/internal/boards.
package dashcheck

import (
	"encoding/json"
	"errors"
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
	files, _ := filepath.Glob(checkout.Path("grafana", "dashboards", "*.json"))
	if len(files) == 0 {
		return nil, errors.New("no dashboards in grafana/dashboards: run this in a checkout")
	}
	all := make([]dashboard, len(files))
	for i, path := range files {
		content, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(content, &all[i])
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
	}
	return all, nil
}
