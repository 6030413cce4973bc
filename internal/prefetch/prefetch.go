// Package prefetch asks the processor to bring memory into its cache, and does not wait for it.
// It changes no result. Code that walks a structure larger than the cache uses it to have
// several misses overlap, with each other and with its own work.
package prefetch

import "unsafe"

// Value fetches *p, unless p is nil.
func Value[T any](p *T) {
	if p != nil {
		fetch(unsafe.Pointer(p), unsafe.Sizeof(*p))
	}
}

// Slice fetches the elements of s.
func Slice[T any](s []T) {
	if len(s) > 0 {
		fetch(unsafe.Pointer(&s[0]), uintptr(len(s))*unsafe.Sizeof(s[0]))
	}
}

// String fetches the bytes of s.
func String(s string) {
	if s != "" {
		fetch(unsafe.Pointer(unsafe.StringData(s)), uintptr(len(s)))
	}
}
