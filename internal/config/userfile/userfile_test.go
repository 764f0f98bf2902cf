package userfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheLimitIsExact(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for size, want := range map[int]error{0: nil, mostBytes: nil, mostBytes + 1: errTooLarge} {
		if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
		if content, err := Read(path); !errors.Is(err, want) || err == nil && len(content) != size {
			t.Errorf("%d bytes: read %d, with %v", size, len(content), err)
		}
		if err := Check(path); !errors.Is(err, want) {
			t.Errorf("%d bytes: Check gives %v", size, err)
		}
	}
}

func TestCheckPassesWhatHasNoSize(t *testing.T) {
	for _, path := range []string{"", os.DevNull, t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		if err := Check(path); err != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestJSONMayEscapeAnyCharacter(t *testing.T) {
	roots, err := Documents([]byte(`["\ud83c\uDF19 caf\u00e9 \/ \\ud83c\\udf19"]`))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := roots[0].Content[0].Value, `🌙 café / \ud83c\udf19`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnErrorNamesWhatLooksLikeASpace(t *testing.T) {
	for text, want := range map[string]string{"a:\n\tb: c": "not tabs", "a:\u00a0b\nc: d": "no-break space"} {
		if _, err := Documents([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// doubling nests anchors so that each stands for two of the one before.
func doubling(first, next string, levels int) string {
	text := "a0: &a0 " + first + "\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d "+next+"\n", i+1, fmt.Sprintf("[*a%d, *a%[1]d]", i))
	}
	return text
}

func TestDocumentsAreMeasuredWithAliasesWrittenOut(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"lists":          {doubling("x", "%s", 60), "250000 keys and values"},
		"merges":         {doubling("{x: y}", "{<<: %s}", 60), "250000 keys and values"},
		"a long text":    {doubling(strings.Repeat("x", 1<<20), "%s", 3), "4 MiB"},
		"many documents": {strings.Repeat("---\n"+doubling("x", "%s", 12), 100), "250000 keys and values"},
		"a loop":         {"a: &a [*a]", "line 1: the anchor a contains itself"},
		"one key again":  {strings.Repeat("a: b\n", mostKeys), `line 11: the key "a" is already defined`},
		"many keys":      {strings.Repeat("a: b\n", mostKeys+1), "2000 keys in one mapping"},
	} {
		if _, err := Documents([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	if roots, err := Documents([]byte(doubling("x", "%s", 10) + "---\nb: c")); err != nil || len(roots) != 2 {
		t.Errorf("ordinary aliases: got %d documents, and %v", len(roots), err)
	}
}
