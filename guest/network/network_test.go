package network

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

const listenerPort = 40000

func checksum(data []byte) uint16 {
	sum := 0
	for i, c := range data {
		sum += int(c) << (8 - i%2*8)
	}
	return ^uint16((sum-1)%0xffff + 1)
}

// segment builds a packet, with both checksums computed in full.
func segment(from, to endpoint, payload []byte) []byte {
	order, source, destination := binary.BigEndian, octets(from.address), octets(to.address)
	tcp := slices.Concat(order.AppendUint16(order.AppendUint16(nil, from.port), to.port), make([]byte, 16), payload)
	order.PutUint16(tcp[16:], checksum(slices.Concat(source[:], destination[:], order.AppendUint16([]byte{0, 6}, uint16(len(tcp))), tcp)))
	ip := slices.Concat(order.AppendUint16([]byte{0x45, 0}, uint16(20+len(tcp))), []byte{0, 0, 0x40, 0, 64, 6, 0, 0}, source[:], destination[:])
	order.PutUint16(ip[10:], checksum(ip))
	return append(ip, tcp...)
}

func TestBendingEqualsBuildingAnew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b book
		address := b.addressOf("shop.example")
		meant := endpoint{binary.BigEndian.Uint32(address[:]), rapid.Uint16Min(1).Draw(t, "port")}
		program, listener := endpoint{ownAddress, rapid.Uint16().Draw(t, "source")}, endpoint{ownAddress, listenerPort}
		standIn, payload := endpoint{b.standIn(meant), program.port}, rapid.SliceOf(rapid.Byte()).Draw(t, "payload")
		for _, way := range [][4]endpoint{{program, meant, standIn, listener}, {listener, standIn, meant, program}} {
			if packet, want := segment(way[0], way[1], payload), segment(way[2], way[3], payload); !b.bend(packet, listenerPort) || !bytes.Equal(packet, want) {
				t.Fatalf("got %x, want %x", packet, want)
			}
		}
		if to, ok := b.meant(standIn.address); !ok || b.destination(to) != (uplink.Destination{Host: "shop.example", Port: meant.port}) {
			t.Fatalf("the connection goes to %v", b.destination(to))
		}
	})
}

// A packet is dropped untouched, or comes back to the sandbox.
func FuzzBend(f *testing.F) {
	f.Add(segment(endpoint{ownAddress, 5}, endpoint{namesHalf | firstNumber, 443}, []byte("hello")))
	f.Fuzz(func(t *testing.T, sent []byte) {
		packet := bytes.Clone(sent)
		if bent := new(book).bend(packet, listenerPort); bent && binary.BigEndian.Uint32(packet[ipDestination:]) != ownAddress || !bent && !bytes.Equal(packet, sent) {
			t.Errorf("%x became %x", sent, packet)
		}
	})
}

// A reply is well formed, and gives only the sandbox's own addresses.
func FuzzAnswer(f *testing.F) {
	f.Add([]byte("\x00\x07\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x04Shop\x07example\x00\x00\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, query []byte) {
		packed := new(book).answer(query, func() bool { return true })
		if packed == nil {
			return
		}
		var reply dnsmessage.Message
		if err := reply.Unpack(packed); err != nil || !reply.Response || reply.ID != binary.BigEndian.Uint16(query) {
			t.Fatalf("got %v, %v", reply, err)
		}
		for _, answer := range reply.Answers {
			if address := netip.AddrFrom4(answer.Body.(*dnsmessage.AResource).A); !address.IsLoopback() && !uplink.Network.Contains(address) {
				t.Errorf("it gave %v", address)
			}
		}
	})
}
