package seccomp

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"golang.org/x/net/bpf"
)

// Offsets in struct seccomp_data.
const (
	offsetNumber = 0
	offsetArch   = 4
	offsetArgs   = 16
)

// firstX32 is where amd64's second ABI starts. It has amd64's audit value, so only its numbers give it away.
const firstX32 = 0x40000000

// verdict is what happens to one call: its rule decides if it has one, else its action.
type verdict struct {
	action action
	rule   *argumentRule
}

// span gives one verdict to the numbers from first up to the next span.
type span struct {
	first uint32
	verdict
}

// assemble returns a binary search over spans of call numbers. The kernel
// verifies, translates and evaluates it for every number each time a command
// starts, so its length and its depth are both on the path of a run.
func assemble(goarch string, verdicts map[string]verdict, otherwise action) ([]byte, error) {
	a, ok := architectures()[goarch]
	if !ok {
		return nil, fmt.Errorf("syscall filters exist for amd64 and arm64, not %s", goarch)
	}
	p := program{made: map[verdict]label{}}
	search := p.search(spans(a, verdicts, otherwise))
	p.branch(bpf.JumpEqual, a.audit, p.load(offsetNumber, search), p.action(actionKill))
	p.load(offsetArch, p.first())

	slices.Reverse(p.reversed)
	raw, err := bpf.Assemble(p.reversed)
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}

func spans(a architecture, verdicts map[string]verdict, otherwise action) []span {
	byNumber, highest := map[int]verdict{}, 0
	for name, v := range verdicts {
		if number, ok := a.numbers[name]; ok {
			byNumber[number], highest = v, max(highest, number)
		}
	}
	var all []span
	for number := range highest + 2 {
		v, listed := byNumber[number]
		if !listed {
			v = verdict{action: otherwise}
		}
		all = append(all, span{uint32(number), v})
	}
	all = append(all, span{firstX32, verdict{action: actionKill}})
	return slices.CompactFunc(all, func(a, b span) bool { return a.verdict == b.verdict })
}

// program is written from its last instruction to its first. BPF jumps only
// forwards, so each jump's target is already in place.
type program struct {
	reversed []bpf.Instruction
	made     map[verdict]label
}

// label is an index into program.reversed.
type label int

func (p *program) first() label { return label(len(p.reversed) - 1) }

func (p *program) emit(instruction bpf.Instruction) label {
	p.reversed = append(p.reversed, instruction)
	return p.first()
}

func (p *program) jump(to label) label { return p.emit(bpf.Jump{Skip: uint32(p.first() - to)}) }

// load reads a word of the call, then goes on at next.
func (p *program) load(offset uint32, next label) label {
	if next != p.first() {
		p.jump(next)
	}
	return p.emit(bpf.LoadAbsolute{Off: offset, Size: 4})
}

func (p *program) branch(test bpf.JumpTest, value uint32, yes, no label) label {
	// A conditional jump has 8 bits of reach, less the other target's detour.
	const reach = math.MaxUint8 - 1
	if p.first()-yes > reach {
		yes = p.jump(yes)
	}
	if p.first()-no > reach {
		no = p.jump(no)
	}
	return p.emit(bpf.JumpIf{Cond: test, Val: value, SkipTrue: uint8(p.first() - yes), SkipFalse: uint8(p.first() - no)})
}

func (p *program) search(spans []span) label {
	if len(spans) == 1 {
		return p.verdict(spans[0].verdict)
	}
	middle := len(spans) / 2
	above, below := p.search(spans[middle:]), p.search(spans[:middle])
	return p.branch(bpf.JumpGreaterOrEqual, spans[middle].first, above, below)
}

func (p *program) action(a action) label { return p.verdict(verdict{action: a}) }

// verdict returns the code for v, which all calls with that verdict share.
func (p *program) verdict(v verdict) label {
	at, ok := p.made[v]
	switch {
	case ok:
		return at
	case v.rule == nil:
		at = p.emit(bpf.RetConstant{Val: uint32(v.action)})
	default:
		at = p.action(v.rule.Otherwise)
		for _, c := range slices.Backward(v.rule.Cases) {
			nextCase := at
			at = p.action(c.Then)
			for _, cond := range slices.Backward(c.When) {
				at = p.condition(cond, at, nextCase)
			}
		}
	}
	p.made[v] = at
	return at
}

func (p *program) condition(c condition, yes, no label) label {
	low := offsetArgs + 8*c.Arg
	switch {
	case c.NotNull:
		high := p.load(low+4, p.branch(bpf.JumpEqual, 0, no, yes))
		return p.load(low, p.branch(bpf.JumpEqual, 0, high, yes))
	case len(c.HasAny) > 0:
		var mask uint32
		for _, bit := range c.HasAny {
			mask |= bit
		}
		return p.load(low, p.branch(bpf.JumpBitsSet, mask, yes, no))
	default:
		for _, value := range slices.Sorted(maps.Values(c.Is)) {
			no = p.branch(bpf.JumpEqual, value, yes, no)
		}
		return p.load(low, no)
	}
}
