// Package fleet is what the API, the scheduler and the hosts agree on about
// hosts: how pools are named, and which hosts are alive.
package fleet

import (
	"crypto/sha256"
	"encoding/hex"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

// PoolKey names the warm pool that serves a shape, and reveals nothing of the policy in it.
func PoolKey(shape *hostv1.Shape) string {
	// Marshal fails only on text that is not UTF-8, and a shape's text came from a parsed message.
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(shape)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

// DefaultShape is the shape of a request that sets nothing but its isolation.
// Hosts keep it warm before any demand.
func DefaultShape(isolation string) *hostv1.Shape {
	return &hostv1.Shape{
		Isolation:    isolation,
		Template:     "base",
		MilliCpus:    1000,
		MemoryMib:    512,
		MaxProcesses: 512,
		Files:        &hostv1.FileRules{},
		Syscalls:     &hostv1.SyscallRules{Profile: "code"},
	}
}

// VolumeMiB is the size of a shape's volumes together.
func VolumeMiB(shape *hostv1.Shape) (mib uint32) {
	for _, volume := range shape.GetVolumes() {
		mib += volume.SizeMib
	}
	return mib
}
