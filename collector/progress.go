package collector

import (
	"github.com/schollz/progressbar/v3"

	"github.com/tare-k8s/tare/internal/model"
)

// newProgress returns a bar of the minutes read, which shows only for a long read. A terminal that
// can't be written to is no reason to stop collecting, so the bar's errors are to be ignored.
func (p *pass) newProgress(unread model.Span) *progressbar.ProgressBar {
	long := unread.Minutes() > model.MinutesPerHour
	if long && p.options.Progress == nil {
		p.options.Log.Info("reading history", "from", unread.From, "to", unread.To)
	}
	return progressbar.NewOptions(unread.Minutes(),
		progressbar.OptionSetVisibility(long && p.options.Progress != nil),
		progressbar.OptionSetWriter(p.options.Progress),
		progressbar.OptionSetDescription("Reading history"),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)
}
