package hostagent

import (
	"context"
	"io"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/gvisor"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/image"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Prepared is where [Prepare] has put things.
type Prepared struct {
	Base   string `json:"base"`
	Runsc  string `json:"runsc"`
	Kernel string `json:"kernel"`
	Disk   string `json:"disk"`
}

// Prepare builds what a host agent would at its first start: the base template, runsc, and the microVM's
// guest image, and then more built-in templates. With refresh, it fetches runsc and the kernel anew. Running hosts take them up when they restart.
func Prepare(ctx context.Context, cache string, more []string, refresh bool, progress io.Writer) (done Prepared, err error) {
	disks, err := image.FindDisks(ctx)
	if err != nil {
		return done, err
	}
	store, err := template.Open(cache)
	if err == nil {
		err = store.EnsureBase(ctx, progress)
	}
	if err != nil {
		return done, err
	}
	base, err := store.Resolve(template.Base)
	if err != nil {
		return done, err
	}
	runsc, err := store.EnsurePart(ctx, gvisor.Part, refresh, progress)
	if err != nil {
		return done, err
	}
	kernel, err := store.EnsurePart(ctx, image.Part, refresh, progress)
	if err != nil {
		return done, err
	}
	for _, name := range more {
		if err := store.Ensure(ctx, name, progress); err != nil {
			return done, err
		}
	}
	return Prepared{base.Root, runsc + gvisor.PartProgram, kernel + image.KernelFile, disks.Path(base)}, disks.Ensure(ctx, base)
}
