package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/test/checkout"
)

// example matches a command in a code span or at the start of a line, up to a comment, a pipe or a redirection.
var example = regexp.MustCompile("(?m)(?:^ *(?:sudo |\\$ )?|`)tare ([^`#|>\n]+)")

func TestTheManualsExamplesNameCommandsAndFlagsThatExist(t *testing.T) {
	pages, err := filepath.Glob(checkout.Path("docs", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatal("no pages:", err)
	}
	root := newRoot()
	root.InitDefaultCompletionCmd()
	for _, page := range append(pages, checkout.Path("README.md")) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range example.FindAllStringSubmatch(string(text), -1) {
			cmd, rest, err := root.Find(strings.Fields(match[1]))
			if err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
				continue
			}
			for _, word := range rest {
				word, _, _ = strings.Cut(word, "=")
				long, isLong := strings.CutPrefix(word, "--")
				if isLong && cmd.Flag(long) == nil || len(word) == 2 && word[0] == '-' && cmd.Flags().ShorthandLookup(word[1:]) == nil {
					t.Errorf("%s: `%s` has no flag %s", filepath.Base(page), cmd.CommandPath(), word)
				}
			}
		}
	}
}
