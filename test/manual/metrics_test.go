package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/test/checkout"
)

// The metrics are read from the source, since many appear on /metrics only after some event.
func TestReferenceOfMetrics(t *testing.T) {
	var page string
	for _, stage := range []string{"Collector", "Recommender", "Applier", "Agent"} {
		var rows []string
		err := filepath.WalkDir(checkout.Path(strings.ToLower(stage)), func(path string, _ fs.DirEntry, err error) error {
			if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				rows = append(rows, metricsIn(t, path)...)
			}
			return err
		})
		if err != nil || len(rows) == 0 {
			t.Fatalf("%s has %d metrics: %v", stage, len(rows), err)
		}
		slices.Sort(rows)
		page += "\n## " + stage + "\n\n" + Header("Metric", "Type", "Labels", "Meaning") + strings.Join(rows, "")
	}
	Check(t, "metrics.md", page)
}

// source has the values of a file's constants and variables.
type source map[string]ast.Expr

func metricsIn(t *testing.T, path string) (rows []string) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	s := source{}
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok {
			for i, value := range spec.Values {
				s[spec.Names[i].Name] = value
			}
		}
	}
	for node := range ast.Preorder(file) {
		call, ok := node.(*ast.CallExpr)
		if !ok {
			continue
		}
		name, kind, help, labels := s.metric(call)
		if kind == "" {
			continue
		}
		if !strings.HasPrefix(name, "tare_") || strings.Contains(name+help+labels, unknown) || help == "" {
			t.Errorf("%s: the metric %q needs a constant name, help and labels", path, name)
		}
		rows = append(rows, Row("`"+name+"`", kind, labels, help))
	}
	return rows
}

// metric has no kind unless the call declares one.
func (s source) metric(call *ast.CallExpr) (name, kind, help, labels string) {
	if fromPrometheus(call.Fun) == "NewDesc" {
		if name, kind = s.text(call.Args[0]), "gauge"; strings.HasSuffix(name, "_total") {
			kind = "counter"
		}
		return name, kind, s.text(call.Args[1]), s.text(call.Args[2])
	}
	if len(call.Args) == 0 {
		return "", "", "", ""
	}
	options, ok := call.Args[0].(*ast.CompositeLit)
	if !ok || !strings.HasSuffix(fromPrometheus(options.Type), "Opts") {
		return "", "", "", ""
	}
	fields := map[string]string{}
	for _, element := range options.Elts {
		field := element.(*ast.KeyValueExpr)
		fields[field.Key.(*ast.Ident).Name] = s.text(field.Value)
	}
	if constructor, ok := call.Fun.(*ast.SelectorExpr); ok && strings.HasSuffix(constructor.Sel.Name, "Vec") {
		labels = s.text(call.Args[1])
	}
	return fields["Name"], strings.ToLower(strings.TrimSuffix(fromPrometheus(options.Type), "Opts")), fields["Help"], labels
}

func fromPrometheus(e ast.Expr) string {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		if from, ok := selector.X.(*ast.Ident); ok && from.Name == "prometheus" {
			return selector.Sel.Name
		}
	}
	return ""
}

const unknown = "\x00"

func (s source) text(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	case *ast.BinaryExpr:
		return s.text(e.X) + s.text(e.Y)
	case *ast.CompositeLit:
		var items []string
		for _, item := range e.Elts {
			items = append(items, "`"+s.text(item)+"`")
		}
		return strings.Join(items, ", ")
	case *ast.Ident:
		if e.Name == "nil" {
			return ""
		}
		return s.text(s[e.Name])
	}
	return unknown
}
