package network

import (
	"net/netip"
	"sync"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// bookSize bounds the names, and the destinations, that a sandbox has at once. The oldest then makes room.
const bookSize = 16384

// The device's network has two halves. A program connects to a name's address
// in the first. The guest's listener sees that connection come from the second,
// from an address that stands for the name's address and the port together.
// So bending a packet takes no record of its connection.
const (
	namesHalf        = 198<<24 | 18<<16
	destinationsHalf = 198<<24 | 19<<16
	ownAddress       = namesHalf | 1
	halfMask         = 0xffff0000
	// firstNumber leaves out the lowest addresses of each half, the sandbox's own among them.
	firstNumber = 256
)

// endpoint is an IPv4 address and a port.
type endpoint struct {
	address uint32
	port    uint16
}

// numbering gives values small numbers, and reuses the oldest when it has run out.
type numbering[T comparable] struct {
	numbers map[T]uint32
	values  []T
	next    uint32
}

func (n *numbering[T]) number(value T) uint32 {
	if number, ok := n.numbers[value]; ok {
		return number
	}
	if n.numbers == nil {
		n.numbers = map[T]uint32{}
	}
	if len(n.values) < bookSize {
		n.values = append(n.values, value)
	} else {
		delete(n.numbers, n.values[n.next])
		n.values[n.next] = value
	}
	n.numbers[value], n.next = firstNumber+n.next, (n.next+1)%bookSize
	return n.numbers[value]
}

// value finds what an address of one half stands for.
func (n *numbering[T]) value(address, half uint32) (value T, ok bool) {
	if index := address - half - firstNumber; index < uint32(len(n.values)) {
		return n.values[index], true
	}
	return value, false
}

// book is the made-up addresses.
type book struct {
	mu           sync.Mutex
	names        numbering[string]
	destinations numbering[endpoint]
}

func (b *book) addressOf(name string) [4]byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return octets(namesHalf | b.names.number(name))
}

func (b *book) standIn(meant endpoint) uint32 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return destinationsHalf | b.destinations.number(meant)
}

func (b *book) meant(standIn uint32) (endpoint, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.destinations.value(standIn, destinationsHalf)
}

// destination names an endpoint. An address that no name has is passed on as itself, for egress to refuse.
func (b *book) destination(meant endpoint) uplink.Destination {
	b.mu.Lock()
	defer b.mu.Unlock()
	name, named := b.names.value(meant.address, namesHalf)
	if !named {
		name = netip.AddrFrom4(octets(meant.address)).String()
	}
	return uplink.Destination{Host: name, Port: meant.port}
}

func octets(address uint32) [4]byte {
	return [4]byte{byte(address >> 24), byte(address >> 16), byte(address >> 8), byte(address)}
}
