package pool

import (
	"context"

	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// A start is short, and is never cut off. But a template's fetch and its ready check take
// as long as a tenant likes. So they hold nothing that others wait for, and end once they are not wanted.
type (
	wantedKey    struct{}
	stepAsideKey struct{}
)

// While has the long waits of a start that is given ctx end with wanted, and fail with its cause.
func While(ctx, wanted context.Context) context.Context {
	return context.WithValue(ctx, wantedKey{}, wanted)
}

// withStepAside has a start call stepAside before a long wait.
func withStepAside(ctx context.Context, stepAside func()) context.Context {
	return context.WithValue(ctx, stepAsideKey{}, stepAside)
}

func forLongWait(ctx context.Context) context.Context {
	if stepAside, ok := ctx.Value(stepAsideKey{}).(func()); ok {
		stepAside()
	}
	if wanted, ok := ctx.Value(wantedKey{}).(context.Context); ok {
		return wanted
	}
	return ctx
}

// Find is Resolve for as long as it is wanted. A fetch goes on for others.
func (p *Pools) Find(ctx context.Context, name string) (template.Template, error) {
	if root, err := p.Peek(name); err == nil {
		return root, nil
	}
	var root template.Template
	resolved := make(chan error, 1)
	go func() {
		var err error
		root, err = p.Resolve(name)
		resolved <- err
	}()
	wanted := forLongWait(ctx)
	select {
	case err := <-resolved:
		return root, err
	case <-wanted.Done():
		return template.Template{}, context.Cause(wanted)
	}
}
