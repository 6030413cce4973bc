package process

import (
	"context"
	"errors"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Restore implements [runtime.Runtime].
func (r *Runtime) Restore(context.Context, *hostv1.Shape, template.Template, string) (runtime.Instance, *guestv1.Setup, error) {
	return nil, nil, errors.ErrUnsupported
}

func (i *instance) Save(context.Context, string) error { return errors.ErrUnsupported }
