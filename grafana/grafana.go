// Package grafana reads the committed dashboards, and gives their queries as Grafana would send them.
// It serves checks and benchmarks. The dashboards are defined in internal/boards.
package grafana

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
)

//go:embed dashboards/*.json
var files embed.FS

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
	paths, err := fs.Glob(files, "dashboards/*.json")
	if err != nil {
		return nil, err
	}
	all := make([]dashboard, len(paths))
	for i, path := range paths {
		content, err := files.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(content, &all[i])
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", path, err)
		}
	}
	return all, nil
}
