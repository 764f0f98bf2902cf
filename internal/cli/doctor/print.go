package doctor

import (
	"fmt"
	"io"
	"strings"

	"github.com/tare-k8s/tare/internal/cli/words"
)

// WriteText prints the findings by area, and then their totals. Lines are not wrapped, so that commands can be copied.
func WriteText(w io.Writer, findings []Finding) error {
	width := 0
	for _, f := range findings {
		width = max(width, len(f.Check))
	}
	var out strings.Builder
	line := func(status Status, check, text string) {
		for part := range strings.SplitSeq(text, "\n") {
			fmt.Fprintf(&out, "  %-7s  %-*s  %s\n", status, width, check, words.Printable(part, ' '))
			status, check = "", ""
		}
	}
	for i, f := range findings {
		if i == 0 {
			fmt.Fprintf(&out, "%s\n", f.Area)
		} else if f.Area != findings[i-1].Area {
			fmt.Fprintf(&out, "\n%s\n", f.Area)
		}
		if f.Status == Fail {
			f.Status = "FAIL"
		}
		line(f.Status, f.Check, f.Found)
		if f.Lost != "" {
			line("", "", "Lost: "+f.Lost)
		}
		if f.Fix != "" {
			line("", "", "Fix:  "+f.Fix)
		}
	}
	fmt.Fprintf(&out, "\n%d ok, %d failed, %s, %d skipped\n",
		Count(findings, OK)+Count(findings, Info), Count(findings, Fail), words.Counted(Count(findings, Warn), "warning"), Count(findings, Skipped))
	_, err := io.WriteString(w, out.String())
	return err
}
