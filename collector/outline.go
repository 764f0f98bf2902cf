package collector

import (
	"context"
	"time"

	"github.com/tare-k8s/tare/internal/model"
)

// readOutline leaves out what may be late. As an outline's last hour is read by the minute, the last 60 minutes always are.
func (p *pass) readOutline(ctx context.Context, unread model.Span, containers int) (err error) {
	span := model.Span{From: unread.From, To: unread.To.Add(-lateness).Truncate(time.Hour)}
	if p.options.OnlyPeaks == nil || !span.From.Truncate(time.Hour).Equal(span.From) || !span.From.Before(span.To) {
		p.outline = nil
		return nil
	}
	// The points stay in Prometheus, so a query may take in more of them.
	chunk := time.Duration(2*pointsPerQuery/containers) * time.Minute
	p.outline, err = p.source.Outline(ctx, span, max(chunk.Truncate(time.Hour), time.Hour), p.options.OnlyPeaks)
	return err
}

// outlined reports whether the minute after from is in the outline.
func (p *pass) outlined(from time.Time) bool {
	return p.outline != nil && from.Before(p.outline.Span.To)
}
