package collector

import (
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tare-k8s/tare/internal/model"
)

// progress shows how far a long read has come. A terminal that can't be written
// to is no reason to stop collecting, so the bar's errors are ignored.
type progress struct {
	bar  *progressbar.ProgressBar
	from time.Time
}

func (p *pass) newProgress(unread model.Span) progress {
	if unread.Minutes() <= model.MinutesPerHour {
		return progress{}
	}
	if p.options.Progress == nil {
		p.options.Log.Info("reading history", "from", unread.From, "to", unread.To)
		return progress{}
	}
	return progress{from: unread.From, bar: progressbar.NewOptions(unread.Minutes(),
		progressbar.OptionSetWriter(p.options.Progress),
		progressbar.OptionSetDescription("Reading history"),
		progressbar.OptionSetRenderBlankState(true),
		progressbar.OptionClearOnFinish(),
	)}
}

func (p progress) reach(minute time.Time) {
	if p.bar != nil {
		_ = p.bar.Set(model.Span{From: p.from, To: minute}.Minutes())
	}
}

func (p progress) close() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
