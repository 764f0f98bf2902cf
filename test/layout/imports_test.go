// Package layout checks that the packages depend on one another as the architecture says.
package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/test/checkout"
)

const module = "github.com/tare-k8s/tare/"

var stages = []string{"collector", "recommender", "applier", "agent"}

// sources parses the files that are not tests, whatever their build tags, by their packages' folders.
// Unlike `go list`, it lets `go test` see which files the result depends on.
func sources(t *testing.T) map[string][]*ast.File {
	t.Helper()
	packages := map[string][]*ast.File{}
	err := fs.WalkDir(os.DirFS(checkout.Path()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata"):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			file, err := parser.ParseFile(token.NewFileSet(), checkout.Path(name), nil, parser.SkipObjectResolution)
			packages[path.Dir(name)] = append(packages[path.Dir(name)], file)
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

func under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") })
}

// reached maps what a package imports, also through Tare's other packages, to a package that imports it.
func reached(packages map[string][]*ast.File, from string) map[string]string {
	importers := map[string]string{}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		for _, file := range packages[queue[0]] {
			for _, spec := range file.Imports {
				if name := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), module); importers[name] == "" {
					importers[name], queue = queue[0], append(queue, name)
				}
			}
		}
	}
	return importers
}

func TestImports(t *testing.T) {
	type rule struct {
		folder    string
		forbidden []string
	}
	rules := map[string]rule{
		"shared code imports no stage": {"internal", stages},
		"the binary has no test rig":   {"cmd/tare", []string{"test", "bench", "testing"}},
		"the agent has no database":    {"agent", []string{"internal/store", "database/sql", "github.com/jackc"}},
		"rules have no client, clock or SQL": {"internal/rules", []string{
			"internal/store", "internal/kube", "internal/cli", "net/http", "database/sql", "github.com/jackc", "github.com/prometheus/client_golang",
			"k8s.io/client-go", "k8s.io/utils/clock", "sigs.k8s.io/controller-runtime/pkg/client",
		}},
	}
	for i, stage := range stages {
		rules["the "+stage+" imports no other stage"] = rule{stage, slices.Delete(slices.Clone(stages), i, i+1)}
	}
	packages := sources(t)
	for title, r := range rules {
		t.Run(title, func(t *testing.T) {
			checked := 0
			for name := range packages {
				if !under(name, r.folder) {
					continue
				}
				checked++
				for imported, importer := range reached(packages, name) {
					if under(imported, r.forbidden...) {
						t.Errorf("%s depends on %s, which %s imports", name, imported, importer)
					}
				}
			}
			if checked == 0 {
				t.Errorf("there is no package under %s", r.folder)
			}
		})
	}
}

// Rules need the package time for its types, so the imports don't show this.
func TestRulesDoNotReadTheClock(t *testing.T) {
	clock := []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTicker", "NewTimer"}
	for name, files := range sources(t) {
		if !under(name, "internal/rules") {
			continue
		}
		for _, file := range files {
			for node := range ast.Preorder(file) {
				if s, ok := node.(*ast.SelectorExpr); ok && fmt.Sprint(s.X) == "time" && slices.Contains(clock, s.Sel.Name) {
					t.Errorf("%s uses time.%s: pass the time in", name, s.Sel.Name)
				}
			}
		}
	}
}
