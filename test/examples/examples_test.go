// Package examples runs the programs in examples/ against local servers.
package examples

import (
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) { stack.Main(m) }
