package runtime

// MemoryCounter is an instance whose commands' memory the host can tell from the rest. Of any other, its guest knows that.
type MemoryCounter interface {
	// Memory is how many bytes the commands and their files hold, without what the kernel can take back.
	Memory() uint64
}
