// Package tools tests the tool layer of a real instance, over REST and the CLI.
package tools

import (
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// setups run before the shared instance starts. A file that needs servers for it to reach
// adds one in its init, which starts them and returns flags for `glovebox up`.
var setups []func() (flags []string)

func TestMain(m *testing.M) {
	var flags []string
	for _, setup := range setups {
		flags = append(flags, setup()...)
	}
	stack.Main(m, flags...)
}
