package network

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
)

// trapAddress is that of the guest's own listener, once it has one.
var trapAddress atomic.Pointer[netip.AddrPort]

// IsOwn reports whether the guest itself listens at an address, for connections to egress.
func IsOwn(address netip.AddrPort) bool {
	own := trapAddress.Load()
	return own != nil && own.Port() == address.Port() && (own.Addr().Unmap() == address.Addr() || own.Addr().Unmap().IsUnspecified() && address.Addr().Is4())
}

// Listening returns the TCP ports on which commands can be reached at 127.0.0.1 or ::1.
func Listening() (ports []uint32, _ error) {
	seen := map[uint32]bool{}
	for _, path := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(path, "6") {
			break
		} else if err != nil {
			return nil, err
		}
		lines := bufio.NewScanner(table)
		for lines.Scan() {
			if port, ok := loopbackListener(lines.Text()); ok && !seen[port] {
				seen[port], ports = true, append(ports, port)
			}
		}
		if err := errors.Join(lines.Err(), table.Close()); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

// loopbackListener reads a line such as `0: 0100007F:1F90 00000000:0000 0A …`, whose addresses are words in the machine's byte order.
func loopbackListener(line string) (port uint32, ok bool) {
	const listen = "0A"
	fields := strings.Fields(line)
	if len(fields) < 4 || fields[3] != listen {
		return 0, false
	}
	words, number, _ := strings.Cut(fields[1], ":")
	var raw []byte
	for ; len(words) >= 8; words = words[8:] {
		word, _ := strconv.ParseUint(words[:8], 16, 32)
		raw = binary.NativeEndian.AppendUint32(raw, uint32(word))
	}
	address, _ := netip.AddrFromSlice(raw)
	address = address.Unmap()
	parsed, err := strconv.ParseUint(number, 16, 16)
	if err != nil || IsOwn(netip.AddrPortFrom(address, uint16(parsed))) {
		return 0, false
	}
	return uint32(parsed), address.IsUnspecified() || address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
}
