// Package grace lets work under way finish when the applier stops. A request that is
// cut off may or may not have happened, so the journal could record neither success nor failure.
package grace

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// length is how long work may go on after the applier is told to stop. The Lease is held meanwhile.
const length = 5 * time.Second

// Period is the one deadline that all of an applier's work shares.
type Period struct {
	over context.Context
	end  context.CancelFunc
}

// New makes a Period that has not begun.
func New() *Period {
	over, end := context.WithCancel(context.Background())
	return &Period{over, end}
}

// Around calls run. The period begins when ctx ends, and is over at the latest when run returns.
func (p *Period) Around(ctx context.Context, run func(context.Context) error) error {
	defer p.end()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(length, p.end) })()
	return run(ctx)
}

// Finish calls work with a context that keeps the deadline of ctx, but is cancelled only when the period is over.
func (p *Period) Finish(ctx context.Context, work func(context.Context) error) error {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(p.over, cancel)()
	if deadline, ok := ctx.Deadline(); ok {
		lasting, cancel = context.WithDeadline(lasting, deadline)
		defer cancel()
	}
	return work(lasting)
}

// Client finishes each of its writes.
func (p *Period) Client(c client.WithWatch) client.WithWatch {
	return interceptor.NewClient(c, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			return p.Finish(ctx, func(ctx context.Context) error { return c.Create(ctx, o, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.UpdateOption) error {
			return p.Finish(ctx, func(ctx context.Context) error { return c.Update(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, opts ...client.PatchOption) error {
			return p.Finish(ctx, func(ctx context.Context) error { return c.Patch(ctx, o, patch, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return p.Finish(ctx, func(ctx context.Context) error { return c.Delete(ctx, o, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
			return p.Finish(ctx, func(ctx context.Context) error { return c.SubResource(name).Patch(ctx, o, patch, opts...) })
		},
	})
}
