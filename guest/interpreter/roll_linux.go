package interpreter

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

// The roll is a file that lists the kernels. A keeper that finds one follows another, which was killed
// or was not copied with the sandbox's files. It keeps the ids, and tells each first cell that the state is gone.
// Kernels work without it, so its failures are passed over.

const maxRollBytes = 256 << 10

func rollPath() string { return fmt.Sprintf("/tmp/.glovebox-kernels-%d", os.Getuid()) }

func readRoll() (kernels []*kernel) {
	file, err := os.OpenFile(rollPath(), os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	var stat unix.Stat_t
	var listed []cellwire.Kernel
	if unix.Fstat(int(file.Fd()), &stat) != nil || int(stat.Uid) != os.Getuid() || json.NewDecoder(io.LimitReader(file, maxRollBytes)).Decode(&listed) != nil {
		return nil
	}
	for _, each := range listed {
		if languages[each.Language] != nil {
			kernels = append(kernels, &kernel{each, newLife("the last one was killed, or the sandbox is a copy without memory")})
		}
	}
	return kernels
}

func writeRoll(kernels []*kernel) {
	draft, err := os.CreateTemp("/tmp", ".glovebox-kernels-")
	if err != nil {
		return
	}
	_, err = draft.Write(cellwire.Line(describe(kernels)))
	if draft.Close() != nil || err != nil || os.Rename(draft.Name(), rollPath()) != nil {
		_ = os.Remove(draft.Name())
	}
}
