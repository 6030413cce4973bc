// Package console drives the web console in Chromium, against a real instance.
// The specs are in specs/, and their fixtures in harness/. A Go test runs each file with [play].
package console

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

var holding = flag.Bool("hold", false, "run no test, and keep an instance up for scripts/play-console until interrupted")

// shared surrounds the instance of [stack.Shared].
var shared *scene

func TestMain(m *testing.M) {
	flag.Parse()
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runTests(m *testing.M) (code int, err error) {
	// Without this variable the program is built from the checkout, and embeds what web/dist has.
	if os.Getenv("GLOVEBOX_TEST_BIN") == "" {
		if _, err := stack.Program(".", "../../scripts/build-console"); err != nil {
			return 0, err
		}
	}
	if shared, err = newScene(); err != nil {
		return 0, err
	}
	defer shared.close()
	if *holding {
		return 0, hold(shared)
	}
	return stack.RunTests(m, shared.flags()...), nil
}
