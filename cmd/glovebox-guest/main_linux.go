// Each sandbox pays for the runtime's start, and these features are of no use in one.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command glovebox-guest is the small static program inside every sandbox.
package main

import (
	"fmt"
	"io"
	"os"

	"github.com/glovebox-dev/glovebox/guest"
	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/interpreter"
	"github.com/glovebox-dev/glovebox/guest/kernel"
	"github.com/glovebox-dev/glovebox/guest/layer"
	"github.com/glovebox-dev/glovebox/internal/channel"
)

func main() {
	var err error
	switch {
	case os.Args[0] == channel.InitPath:
		err = kernel.Init()
	case len(os.Args) == 1:
		err = guest.Serve()
	case os.Args[1] == guest.FilesMode:
		err = files.Serve(os.Stdin)
	case os.Args[1] == layer.Mode:
		err = layer.Run(os.Args[2:])
	case os.Args[1] == interpreter.KeeperMode:
		err = interpreter.Keep()
	case interpreter.IsCall(os.Args[1]):
		os.Exit(interpreter.Call(os.Args[1:]))
	case os.Args[1] == "hold":
		// The host agent needs some process in a new user namespace, to open it.
		_, err = io.Copy(io.Discard, os.Stdin)
	default:
		err = fmt.Errorf("unknown mode %q; glovebox starts this program by itself", os.Args[1])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "glovebox-guest:", err)
		os.Exit(1)
	}
}
