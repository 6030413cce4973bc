// Package conformance holds the tests that every isolation must pass. They use
// the public API, and look at the host only to check what a sandbox claims.
//
//	go test ./test/conformance -isolation process
package conformance
