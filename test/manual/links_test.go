package manual

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tare-k8s/tare/test/checkout"
)

var (
	link        = regexp.MustCompile(`\]\(([^)#: ]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
	sourcePath  = regexp.MustCompile("`((?:agent|api|applier|bench|cmd|collector|deploy|grafana|internal|migrations|recommender|scripts|test)/[\\w./-]*)`")
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func anchors(page string) (names []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := Pages(t)
	pages["CHANGELOG.md"] = read(t, checkout.Path("CHANGELOG.md"))
	for page, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target, anchor := checkout.Path(page), match[2]
			if match[1] != "" {
				target = checkout.Path(path.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, which doesn't exist", page, match[0][1:])
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	pages := Pages(t)
	for page := range pages {
		if page != "README.md" && !strings.Contains(pages["README.md"], "("+page+")") {
			t.Errorf("the README doesn't list %s", page)
		}
	}
}

func TestEveryFileAndFolderThatIsNamedExists(t *testing.T) {
	for page, text := range Pages(t) {
		for _, match := range sourcePath.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(checkout.Path(match[1])); err != nil {
				t.Errorf("%s names %s, which doesn't exist", page, match[1])
			}
		}
	}
}
