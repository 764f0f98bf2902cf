package config

import (
	"fmt"
	"testing"

	"github.com/tare-k8s/tare/test/manual"
)

func TestReferenceOfSettings(t *testing.T) {
	var want string
	defaults := Default()
	for _, section := range defaults.sections() {
		want += fmt.Sprintf("\n## %s\n\n| Key | Flag | Default | Meaning |\n|---|---|---|---|\n", section.group)
		for _, s := range section.settings {
			value, help := s.value.String(), s.help+manual.Choices(s.value.Type())
			if value != "" {
				value = "`" + value + "`"
			}
			if s.alias() != "" {
				help += "; also `" + s.alias() + "`"
			}
			want += fmt.Sprintf("| `%s` | `--%s` | %s | %s |\n", s.key, s.flag, value, help)
		}
	}
	manual.Check(t, "configuration.md", want)
}
