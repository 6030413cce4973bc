package cgroup

func (t v1) Memory(name string) uint64 {
	stat := t.path("memory", name) + "/memory.stat"
	return counter(stat, "rss") + counter(stat, "shmem")
}

func (t v2) Memory(name string) uint64 {
	stat := t.commands(name) + "/memory.stat"
	return counter(stat, "anon") + counter(stat, "shmem")
}
