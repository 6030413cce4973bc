package stack

import "os"

// Rounds is how often a test repeats its trial: quick under `make test`, and long under `make test-long`.
func Rounds(quick, long int) int {
	if os.Getenv("GLOVEBOX_TEST_LONG") != "" {
		return long
	}
	return quick
}
