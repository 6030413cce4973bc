package process

// Memory implements [runtime.MemoryCounter].
func (i *instance) Memory() uint64 { return i.Cgroups.Memory(i.name) }
