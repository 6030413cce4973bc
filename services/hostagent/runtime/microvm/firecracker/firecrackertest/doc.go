// Package firecrackertest stands in for Firecracker and its jailer where no machine can boot.
//
// Both are the test binary, run again. The jailer really changes its root and its ids, so files and
// sockets are as reachable as they would be. Firecracker refuses what its source and API description
// say that the real one does, and also what is deprecated, or is not modelled here. Neither touches KVM.
// They need root.
package firecrackertest
