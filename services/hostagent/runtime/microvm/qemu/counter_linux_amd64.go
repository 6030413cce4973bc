package qemu

func readCounter() uint64
