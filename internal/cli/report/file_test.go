package report_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/tare-k8s/tare/internal/cli/report"
)

func writing(text string, failure error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, failure)
	}
}

func TestAFileIsReplacedWholeThroughItsLinkAndKeepsItsMode(t *testing.T) {
	for want, failure := range map[string]error{"new": nil, "old": errors.New("cut off")} {
		dir := t.TempDir()
		target, link := filepath.Join(dir, "target"), filepath.Join(dir, "link")
		if err := errors.Join(os.WriteFile(target, []byte("old"), 0o600), os.Symlink("target", link)); err != nil {
			t.Fatal(err)
		}
		if err := report.WriteFile(link, writing("new", failure)); !errors.Is(err, failure) {
			t.Fatalf("got %v, want %v", err, failure)
		}
		text, readErr := os.ReadFile(target)
		info, statErr := os.Stat(target)
		entries, listErr := os.ReadDir(dir)
		if err := errors.Join(readErr, statErr, listErr); err != nil {
			t.Fatal(err)
		}
		if string(text) != want || info.Mode() != 0o600 || len(entries) != 2 {
			t.Errorf("got %q with mode %v among %v, want %q, private, and no other file", text, info.Mode(), entries, want)
		}
	}
}

func TestAFailureNamesTheFileThatWasAskedFor(t *testing.T) {
	dir := t.TempDir()
	for path, cause := range map[string]string{dir: "is a directory", filepath.Join(dir, "absent", "out"): "no such file or directory"} {
		want := "write " + path + ": " + cause
		if err := report.WriteFile(path, writing("text", nil)); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
