package image

import "fmt"

// archive is a cpio archive in the kernel's format. All in it belongs to root, and anyone may read it.
type archive struct {
	data    []byte
	entries int
}

func (a *archive) addFolder(path string)               { a.add(path[1:], 0o040755, nil) }
func (a *archive) addFile(path string, content []byte) { a.add(path[1:], 0o100555, content) }
func (a *archive) addLink(path, target string)         { a.add(path[1:], 0o120777, []byte(target)) }

func (a *archive) finish() []byte {
	a.add("TRAILER!!!", 0, nil)
	return a.data
}

func (a *archive) add(name string, mode int, content []byte) {
	a.entries++
	a.data = append(a.data, "070701"...)
	// Inode, mode, owner, group, links, time, size, two device numbers in two halves each, the name's size, and a checksum.
	for _, field := range []int{a.entries, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0} {
		a.data = fmt.Appendf(a.data, "%08X", field)
	}
	for _, padded := range [][]byte{[]byte(name + "\x00"), content} {
		a.data = append(a.data, padded...)
		a.data = append(a.data, make([]byte, -len(a.data)&3)...)
	}
}
