package scrub

import (
	"encoding/binary"
	"math"
)

// sieveFrom is the size of a chunk from which a sieve repays its making.
const sieveFrom = 8 << 10

// sieve rules out all needles at once, by looking at a few words of the data.
// Any needle spans a whole word at one of the places that it looks at.
type sieve struct {
	stride int
	// words are all runs of four bytes in the needles, and hashes a bit for each.
	words  map[uint32]struct{}
	hashes [1 << 10]uint64
}

func hash(word uint32) uint32 { return word * 0x9e3779b1 >> 16 }

func newSieve(needles Needles) *sieve {
	s := &sieve{stride: math.MaxInt32, words: map[uint32]struct{}{}}
	for _, needle := range needles {
		s.stride = min(s.stride, len(needle)-3)
		for ; len(needle) >= 4; needle = needle[1:] {
			word := binary.LittleEndian.Uint32(needle)
			s.words[word] = struct{}{}
			s.hashes[hash(word)/64] |= 1 << (hash(word) % 64)
		}
	}
	return s
}

// mayHold is false only for data without a needle.
func (s *sieve) mayHold(data []byte) bool {
	if s.stride < 1 {
		return true
	}
	for at := 0; at+4 <= len(data); at += s.stride {
		if word := binary.LittleEndian.Uint32(data[at:]); s.hashes[hash(word)/64]&(1<<(hash(word)%64)) != 0 {
			if _, found := s.words[word]; found {
				return true
			}
		}
	}
	return false
}
