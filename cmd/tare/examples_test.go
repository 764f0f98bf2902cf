package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tare-k8s/tare/test/manual"
	"github.com/tare-k8s/tare/test/testenv"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```\\w*\n(.*?)^ *```$")
	codeSpan  = regexp.MustCompile("`([^`]+)`")
	// tareCommand matches the arguments of tare, up to a comment, a pipe or a redirection.
	tareCommand = regexp.MustCompile(`(?:^ *|sudo |\$ |\| |-- |<\()tare ([^#|<>)]+)`)
	shellWord   = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	chartValue  = regexp.MustCompile(`--set[ =]('[^']*'|\S+)`)
)

// example is a code span, or a line of a code block with the lines that continue it.
type example struct {
	page, text string
	// inBlock means that a reader may paste it. A span may name a flag and leave out its value.
	inBlock bool
}

func examples(t *testing.T) (all []example) {
	for page, text := range manual.Pages(t) {
		for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
			for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", " ")) {
				all = append(all, example{page, strings.TrimSpace(line), true})
			}
		}
		for _, span := range codeSpan.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			all = append(all, example{page, span[1], false})
		}
	}
	return all
}

func TestTheManualsCommandsAreAccepted(t *testing.T) {
	checked := 0
	for _, e := range examples(t) {
		for _, match := range tareCommand.FindAllStringSubmatch(e.text, -1) {
			checked++
			words := shellWord.FindAllString(match[1], -1)
			for i, word := range words {
				words[i] = strings.Trim(word, `'"`)
			}
			root := newRoot()
			root.InitDefaultCompletionCmd()
			cmd, args, err := root.Find(words)
			if err == nil && e.inBlock {
				err = parseExample(cmd, args)
			}
			if err != nil {
				t.Errorf("%s: %s: %v", e.page, e.text, err)
				continue
			}
			for _, word := range args {
				word, _, _ = strings.Cut(word, "=")
				long, isLong := strings.CutPrefix(word, "--")
				if isLong && cmd.Flag(long) == nil || len(word) == 2 && word[0] == '-' && cmd.Flags().ShorthandLookup(word[1:]) == nil {
					t.Errorf("%s: `%s` has no flag %s", e.page, cmd.CommandPath(), word)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no command was found")
	}
}

func parseExample(cmd *cobra.Command, args []string) error {
	if err := cmd.ParseFlags(args); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestTheManualsChartValuesRender(t *testing.T) {
	checked := 0
	for _, e := range examples(t) {
		values := chartValue.FindAllStringSubmatch(e.text, -1)
		if values == nil {
			continue
		}
		checked++
		args := []string{"template", "tare", testenv.Chart(), "-n", "tare-system"}
		// All other examples add to an installed release, which has the one required value.
		if !strings.HasPrefix(e.text, "helm install ") {
			args = append(args, "--set", "prometheus.url=http://prometheus:9090")
		}
		for _, value := range values {
			args = append(args, "--set", strings.Trim(value[1], "'"))
		}
		t.Run(e.page, func(t *testing.T) { testenv.StartHelm(t, args...).Succeeds(t) })
	}
	if checked == 0 {
		t.Error("no chart value was found")
	}
}
