package network

import "encoding/binary"

// Offsets in an IPv4 header, and in a TCP header.
const (
	ipFragment, ipProtocol, ipChecksum, ipSource, ipDestination, ipMinimum = 6, 9, 10, 12, 16, 20
	tcpSource, tcpDestination, tcpChecksum, tcpMinimum                     = 0, 2, 16, 20

	protocolTCP = 6
)

// bend rewrites a packet that the sandbox sent out so that it comes back in:
// a program's to the listener, and the listener's to that program. It reports
// false for one to drop, which is all but TCP.
func (b *book) bend(packet []byte, listenerPort uint16) bool {
	order := binary.BigEndian
	if len(packet) < ipMinimum || packet[0]>>4 != 4 || packet[ipProtocol] != protocolTCP || order.Uint16(packet[ipFragment:])&0x3fff != 0 {
		return false
	}
	headerSize := int(packet[0]&15) * 4
	if headerSize < ipMinimum || len(packet) < headerSize+tcpMinimum || order.Uint32(packet[ipSource:]) != ownAddress {
		return false
	}
	tcp := packet[headerSize:]
	sourcePort := order.Uint16(tcp[tcpSource:])
	sentTo := endpoint{order.Uint32(packet[ipDestination:]), order.Uint16(tcp[tcpDestination:])}

	from, toPort := endpoint{port: sourcePort}, listenerPort
	if sentTo.address&halfMask == destinationsHalf && sourcePort == listenerPort {
		var known bool
		if from, known = b.meant(sentTo.address); !known {
			return false
		}
		toPort = sentTo.port
	} else {
		from.address = b.standIn(sentTo)
	}

	// The sandbox's own address only changes places, which no checksum notices.
	addressChange := halves(^sentTo.address) + halves(from.address)
	portChange := uint32(^sourcePort) + uint32(^sentTo.port) + uint32(from.port) + uint32(toPort)
	adjust(packet[ipChecksum:], addressChange)
	adjust(tcp[tcpChecksum:], addressChange+portChange)
	order.PutUint32(packet[ipSource:], from.address)
	order.PutUint32(packet[ipDestination:], ownAddress)
	order.PutUint16(tcp[tcpSource:], from.port)
	order.PutUint16(tcp[tcpDestination:], toPort)
	return true
}

func halves(word uint32) uint32 { return word>>16 + word&0xffff }

// adjust adds a change to an Internet checksum, as RFC 1624 describes.
func adjust(checksum []byte, change uint32) {
	sum := halves(halves(uint32(^binary.BigEndian.Uint16(checksum)) + change))
	binary.BigEndian.PutUint16(checksum, ^uint16(sum))
}
