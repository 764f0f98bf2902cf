package migrations

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A database that has applied a migration never reads it again, so an edit would reach only new databases.
func TestNoMigrationChanges(t *testing.T) {
	pinned, err := os.ReadFile("testdata/SHA256SUMS")
	if err != nil {
		t.Fatal(err)
	}
	files, err := Files.ReadDir(".")
	if err != nil {
		t.Fatal(err)
	}
	var sums []string
	for _, file := range files {
		text, err := Files.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		sums = append(sums, fmt.Sprintf("%x  %s", sha256.Sum256(text), file.Name()))
	}
	if diff := cmp.Diff(strings.Split(strings.TrimSpace(string(pinned)), "\n"), sums); diff != "" {
		t.Errorf("a released migration never changes: add a new migration instead, and append its line to testdata/SHA256SUMS (-pinned +now):\n%s", diff)
	}
}
