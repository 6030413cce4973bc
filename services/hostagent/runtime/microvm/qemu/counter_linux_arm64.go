package qemu

import "time"

// readCounter is what QEMU falls back on where the host has no such counter.
func readCounter() uint64 { return uint64(time.Now().UnixNano()) }
