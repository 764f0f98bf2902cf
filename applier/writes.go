package applier

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/tare-k8s/tare/applier/internal/live"
)

// finishing lets writes outlast their caller's cancellation, until over ends. A write that is cut
// off may or may not have happened, so the journal could record neither success nor failure.
func finishing(over context.Context, c client.WithWatch) client.Client {
	finish := func(ctx context.Context, write func(context.Context) error) error {
		detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(over, cancel)()
		if deadline, ok := ctx.Deadline(); ok {
			detached, cancel = context.WithDeadline(detached, deadline)
			defer cancel()
		}
		return write(detached)
	}
	return interceptor.NewClient(c, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.CreateOption) error {
			return finish(ctx, func(ctx context.Context) error { return c.Create(ctx, o, opts...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.UpdateOption) error {
			if live.Trimmed(o) {
				return fmt.Errorf("refusing to update %T %s, which would erase what the cache has trimmed: patch it", o, o.GetName())
			}
			return finish(ctx, func(ctx context.Context) error { return c.Update(ctx, o, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, opts ...client.PatchOption) error {
			return finish(ctx, func(ctx context.Context) error { return c.Patch(ctx, o, p, opts...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return finish(ctx, func(ctx context.Context) error { return c.Delete(ctx, o, opts...) })
		},
		SubResourceCreate: func(ctx context.Context, c client.Client, name string, o, sub client.Object, opts ...client.SubResourceCreateOption) error {
			return finish(ctx, func(ctx context.Context) error { return c.SubResource(name).Create(ctx, o, sub, opts...) })
		},
		SubResourcePatch: func(ctx context.Context, c client.Client, name string, o client.Object, p client.Patch, opts ...client.SubResourcePatchOption) error {
			return finish(ctx, func(ctx context.Context) error { return c.SubResource(name).Patch(ctx, o, p, opts...) })
		},
	})
}
