package trap

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// program bends the TCP packets that take one route, in each sandbox that has that route. It keeps no state:
//
//	a program's   OWN:s          → MEANT:p  becomes  MEANT:s → 127.198.p:1023
//	the reply     127.198.p:1023 → MEANT:s  becomes  MEANT:p → OWN:s
//
// An sk_lookup program would be shorter, but its connections would hold port p, which the sandbox's own servers may want.
var program = sync.OnceValues(func() (*ebpf.Program, error) {
	return ebpf.NewProgram(&ebpf.ProgramSpec{Name: "glovebox_egress", Type: ebpf.LWTXmit, Instructions: instructions()})
})

// Offsets in a packet whose IPv4 header has no options.
const (
	version, protocol, ipChecksum, source, destination = 0, 9, 10, 12, 16
	sourcePort, destinationPort, portsEnd, tcpChecksum = 20, 22, 24, 36
)

// The stack holds the packet's start twice: as it came, and as it will go.
const before, after = -2 * portsEnd, -portsEnd

const packet, change = asm.R6, asm.R7

func instructions() asm.Instructions {
	order := binary.NativeEndian
	own := int32(order.Uint32(uplink.Network.Addr().AsSlice()))
	carrier := int32(order.Uint16(uplink.PortCarriers.Addr().AsSlice()))
	port := int32(order.Uint16(binary.BigEndian.AppendUint16(nil, uplink.SteeredPort)))
	return slices.Concat(
		asm.Instructions{asm.Mov.Reg(packet, asm.R1)},
		call(asm.FnSkbLoadBytes, held(packet), number(0), onStack(before), number(portsEnd)),
		asm.Instructions{asm.JNE.Imm(asm.R0, 0, "done")},
		unless(version, asm.Byte, 0x45, "done"), unless(protocol, asm.Byte, unix.IPPROTO_TCP, "done"),
		move(source, destination, asm.Word), move(sourcePort, sourcePort, asm.Word),

		unless(source, asm.Word, own, "reply"),
		put(destination, asm.Half, carrier), move(destination+2, destinationPort, asm.Half), put(destinationPort, asm.Half, port),
		asm.Instructions{asm.Ja.Label("write")},

		label("reply", unless(source, asm.Half, carrier, "done")), unless(sourcePort, asm.Half, port, "done"),
		put(destination, asm.Word, own), move(sourcePort, source+2, asm.Half),

		label("write", difference(source, sourcePort)),
		call(asm.FnL3CsumReplace, held(packet), number(ipChecksum), number(0), held(change), number(0)),
		call(asm.FnL4CsumReplace, held(packet), number(tcpChecksum), number(0), held(change), number(unix.BPF_F_PSEUDO_HDR)),
		difference(sourcePort, portsEnd),
		call(asm.FnL4CsumReplace, held(packet), number(tcpChecksum), number(0), held(change), number(0)),
		call(asm.FnSkbStoreBytes, held(packet), number(source), onStack(after+source), number(portsEnd-source), number(0)),

		label("done", asm.Instructions{asm.Mov.Imm(asm.R0, unix.BPF_OK), asm.Return()}),
	)
}

// unless jumps if a field did not come with a value.
func unless(field int16, size asm.Size, value int32, to string) asm.Instructions {
	return asm.Instructions{asm.LoadMem(asm.R0, asm.RFP, before+field, size), asm.JNE.Imm32(asm.R0, value, to)}
}

// move gives a field the value that another came with.
func move(field, from int16, size asm.Size) asm.Instructions {
	return asm.Instructions{asm.LoadMem(asm.R0, asm.RFP, before+from, size), asm.StoreMem(asm.RFP, after+field, asm.R0, size)}
}

func put(field int16, size asm.Size, value int32) asm.Instructions {
	return asm.Instructions{asm.StoreImm(asm.RFP, after+field, int64(value), size)}
}

// difference sets change to what a checksum must gain for the bytes between two offsets.
func difference(from, to int32) asm.Instructions {
	size := number(to - from)
	return append(call(asm.FnCsumDiff, onStack(before+from), size, onStack(after+from), size, number(0)), asm.Mov.Reg(change, asm.R0))
}

func label(name string, code asm.Instructions) asm.Instructions {
	code[0] = code[0].WithSymbol(name)
	return code
}

// argument loads a register for a call.
type argument func(asm.Register) asm.Instructions

func call(helper asm.BuiltinFunc, arguments ...argument) (code asm.Instructions) {
	for i, load := range arguments {
		code = append(code, load(asm.R1+asm.Register(i))...)
	}
	return append(code, helper.Call())
}

func held(in asm.Register) argument {
	return func(r asm.Register) asm.Instructions { return asm.Instructions{asm.Mov.Reg(r, in)} }
}

func number(n int32) argument {
	return func(r asm.Register) asm.Instructions { return asm.Instructions{asm.Mov.Imm(r, n)} }
}

func onStack(offset int32) argument {
	return func(r asm.Register) asm.Instructions {
		return asm.Instructions{asm.Mov.Reg(r, asm.RFP), asm.Add.Imm(r, offset)}
	}
}
