package service

import (
	"context"
	"errors"
	"sync"
)

// Gate holds back what has to wait for a part's first success. It never closes again.
type Gate struct {
	// Open may be called any number of times.
	Open   func()
	opened chan struct{}
}

// NewGate returns a closed gate.
func NewGate() Gate {
	opened := make(chan struct{})
	return Gate{sync.OnceFunc(func() { close(opened) }), opened}
}

// Run is a Part's Run that starts only once the gate is open.
func (g Gate) Run(run func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-g.opened:
			return run(ctx)
		case <-ctx.Done():
			return nil
		}
	}
}

// Ready is a Part's Ready that fails until the gate is open.
func (g Gate) Ready(ready func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-g.opened:
			return ready(ctx)
		default:
			return errors.New("still catching up")
		}
	}
}
