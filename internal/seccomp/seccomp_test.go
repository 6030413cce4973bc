package seccomp

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/bpf"
	"pgregory.net/rapid"
)

var goarches = []string{"amd64", "arm64"}

// filter is a compiled program, loaded in an independent interpreter.
type filter struct {
	t    rapid.TB
	vm   *bpf.VM
	arch architecture
}

func load(t rapid.TB, goarch string, code []byte, err error) filter {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	raw := make([]bpf.RawInstruction, len(code)/8)
	if _, err := binary.Decode(code, binary.NativeEndian, raw); err != nil {
		t.Fatal(err)
	}
	instructions, _ := bpf.Disassemble(raw)
	vm, err := bpf.NewVM(instructions)
	if err != nil {
		t.Fatal(err)
	}
	return filter{t, vm, architectures()[goarch]}
}

func command(t rapid.TB, goarch, profile string, allow ...string) filter {
	code, err := compileCommand(goarch, profile, allow)
	return load(t, goarch, code, err)
}

func guest(t rapid.TB, goarch string) filter {
	code, err := compileGuest(goarch)
	return load(t, goarch, code, err)
}

// run lays out a little-endian seccomp_data. Each word is stored big-endian, as the interpreter reads it.
func (f filter) run(audit, number uint32, args ...uint64) action {
	data := make([]byte, 64)
	binary.BigEndian.PutUint32(data, number)
	binary.BigEndian.PutUint32(data[4:], audit)
	for i, arg := range args {
		binary.BigEndian.PutUint32(data[16+8*i:], uint32(arg))
		binary.BigEndian.PutUint32(data[20+8*i:], uint32(arg>>32))
	}
	result, err := f.vm.Run(data)
	if err != nil {
		f.t.Fatal(err)
	}
	return action(result)
}

func (f filter) call(name string, args ...uint64) action {
	number, ok := f.arch.numbers[name]
	if !ok {
		f.t.Fatalf("no call %s", name)
	}
	return f.run(f.arch.audit, uint32(number), args...)
}

// checkEveryNumber gives each call arguments that its rule accepts. A number that is no call has the name "".
func (f filter) checkEveryNumber(want func(name string) action) {
	names := map[int]string{}
	for name, number := range f.arch.numbers {
		names[number] = name
	}
	for number := range 1100 {
		name, first := names[number], uint64(0)
		if strings.HasPrefix(name, "socket") {
			first = 1
		}
		if got := f.run(f.arch.audit, uint32(number), first); got != want(name) {
			f.t.Errorf("call %d (%s): got %#x, want %#x", number, name, got, want(name))
		}
	}
}

func byTables(profile string, allow []string) func(string) action {
	return func(name string) action {
		if InProfile(profile, name) || slices.Contains(allow, name) {
			return actionAllow
		}
		if errno, ok := loadTables().probes[name]; ok {
			return errno
		}
		return actionKill
	}
}

func allowable() []string {
	return slices.DeleteFunc(Names(), func(name string) bool { return CheckAllow(name) != nil })
}

func TestEveryNumberFollowsTheTables(t *testing.T) {
	for _, goarch := range goarches {
		for _, profile := range Profiles() {
			command(t, goarch, profile).checkEveryNumber(byTables(profile, nil))
		}
		guest(t, goarch).checkEveryNumber(func(name string) action {
			if _, forbidden := loadTables().forbidden[name]; forbidden && name != "clone3" {
				return actionENOSYS
			}
			return actionAllow
		})
	}
}

func TestAdditionsChangeOnlyWhatTheyName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		goarch, profile := rapid.SampledFrom(goarches).Draw(t, "arch"), rapid.SampledFrom(Profiles()).Draw(t, "profile")
		allow := rapid.SliceOfN(rapid.SampledFrom(allowable()), 0, 300).Draw(t, "allow")
		command(t, goarch, profile, allow...).checkEveryNumber(byTables(profile, allow))
	})
}

func TestJumpsBeyondEightBits(t *testing.T) {
	for _, goarch := range goarches {
		verdicts := map[string]verdict{}
		for name, number := range architectures()[goarch].numbers {
			verdicts[name] = verdict{action: actionErrno | action(number)}
		}
		code, err := assemble(goarch, verdicts, actionKill)
		load(t, goarch, code, err).checkEveryNumber(func(name string) action {
			if name == "" {
				return actionKill
			}
			return verdicts[name].action
		})
	}
}

func TestNoConfigurationAllowsAnEscape(t *testing.T) {
	// Listed here again, so that an edit to forbidden.yaml alone cannot open one.
	never := strings.Fields(`mount umount2 fsopen move_mount open_tree open_tree_attr mount_setattr pivot_root chroot unshare setns
		bpf kexec_load kexec_file_load init_module finit_module delete_module reboot swapon keyctl add_key request_key
		userfaultfd perf_event_open io_uring_setup io_uring_enter io_uring_register clone3 open_by_handle_at`)
	for _, goarch := range goarches {
		for _, profile := range Profiles() {
			widest, beneath := command(t, goarch, profile, allowable()...), guest(t, goarch)
			for _, name := range never {
				if got := widest.call(name); got != actionKill && got != actionENOSYS {
					t.Errorf("%s %s: %s gives %#x", goarch, profile, name, got)
				}
				if _, err := compileCommand(goarch, profile, []string{name}); err == nil || !strings.Contains(err.Error(), "can never be allowed") {
					t.Errorf("allowing %s: %v", name, err)
				}
				if got := beneath.call(name); (got == actionAllow) != (name == "clone3") {
					t.Errorf("%s guest: %s gives %#x", goarch, name, got)
				}
			}
		}
	}
}

func TestOtherABIsKill(t *testing.T) {
	const i386, arm = 0x40000003, 0x40000028
	for i, goarch := range goarches {
		for _, f := range []filter{command(t, goarch, "code", allowable()...), command(t, goarch, "tool"), guest(t, goarch)} {
			for number := range uint32(600) {
				for _, got := range []action{
					f.run(i386, number), f.run(arm, number), f.run(architectures()[goarches[1-i]].audit, number),
					f.run(f.arch.audit, firstX32|number), f.run(f.arch.audit, ^number),
				} {
					if got != actionKill {
						t.Fatalf("%s: number %d gives %#x", goarch, number, got)
					}
				}
			}
		}
	}
}

func TestArgumentRulesCannotBeLifted(t *testing.T) {
	const high = 1 << 32
	type row struct {
		name string
		args []uint64
		want string
	}
	rows := []row{
		{"clone", []uint64{0x3d0f00}, "allow"}, // a thread
		{"clone", []uint64{0x4111}, "allow"},   // posix_spawn
		{"ioctl", []uint64{0, 0x5412}, "EPERM"},
		{"ioctl", []uint64{0, high | 0x5412}, "EPERM"},
		{"ioctl", []uint64{0, 0x541c}, "EPERM"},
		{"ioctl", []uint64{0x5412, 0x5413}, "allow"},
		{"personality", []uint64{0}, "allow"},
		{"personality", []uint64{0xffffffff}, "allow"},
		{"personality", []uint64{0x0040000}, "EPERM"}, // ADDR_NO_RANDOMIZE
		{"personality", []uint64{0x0400000}, "EPERM"}, // READ_IMPLIES_EXEC
		{"setrlimit", []uint64{5, 1}, "pretend"},
		{"setrlimit", []uint64{high | 5, 1}, "pretend"},
		{"setrlimit", []uint64{7, 1}, "allow"},
		{"prlimit64", []uint64{0, 5, 0x1000}, "pretend"},
		{"prlimit64", []uint64{9, high | 5, high}, "pretend"},
		{"prlimit64", []uint64{0, 5, 0, 0x1000}, "allow"},
		{"prlimit64", []uint64{5, 7, 0x1000}, "allow"},
	}
	for _, flag := range []uint64{0x80, 1 << 17, 1 << 25, 1 << 26, 1 << 27, 1 << 28, 1 << 29, 1 << 30} {
		rows = append(rows, row{"clone", []uint64{flag | 17}, "kill"})
	}
	for _, name := range []string{"socket", "socketpair"} {
		for family := range uint64(64) {
			for protocol := range uint64(24) {
				want := "EAFNOSUPPORT"
				if family == 1 || family == 2 || family == 10 || family == 16 && protocol == 0 {
					want = "allow"
				}
				rows = append(rows, row{name, []uint64{family, 1, protocol}, want}, row{name, []uint64{high | family, 1, high | protocol}, want})
			}
		}
	}
	for _, goarch := range goarches {
		for _, f := range []filter{command(t, goarch, "code"), command(t, goarch, "tool", "personality"), command(t, goarch, "code", allowable()...)} {
			for _, r := range rows {
				if got := f.call(r.name, r.args...); got != actions[r.want] {
					t.Errorf("%s: %s%#x gives %#x, want %s", goarch, r.name, r.args, got, r.want)
				}
			}
		}
	}
}

func TestToolIsTighterThanCode(t *testing.T) {
	for _, goarch := range goarches {
		code, tool := command(t, goarch, "code"), command(t, goarch, "tool")
		for _, name := range strings.Fields("shmget semget msgget mq_open listen accept4 memfd_create mknodat fsetxattr setxattrat sched_setattr mbind") {
			if code.call(name) != actionAllow || tool.call(name) == actionAllow {
				t.Errorf("%s: %s should be allowed by code only", goarch, name)
			}
		}
		for _, name := range strings.Fields("newfstatat fchmodat2 statmount mseal getxattrat futex_waitv seccomp landlock_restrict_self") {
			if code.call(name) != actionAllow || tool.call(name) != actionAllow {
				t.Errorf("%s: %s should be allowed by both", goarch, name)
			}
		}
		if code.call("ptrace") != actionKill {
			t.Errorf("%s: ptrace should need a policy", goarch)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	for want, compile := range map[string]func() ([]byte, error){
		`unknown syscall profile "Code"; use code or tool`: func() ([]byte, error) { return Compile("Code", nil) },
		`unknown syscall profile ""`:                       func() ([]byte, error) { return Compile("", nil) },
		`"ptrase" is not a Linux system call`:              func() ([]byte, error) { return Compile("code", []string{"ptrase"}) },
		"not riscv64":                                      func() ([]byte, error) { return compileGuest("riscv64") },
	} {
		if code, err := compile(); code != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestProgramsAreShortAndRepeatable(t *testing.T) {
	for _, goarch := range goarches {
		for _, profile := range Profiles() {
			code, err := compileCommand(goarch, profile, nil)
			again, _ := compileCommand(goarch, profile, nil)
			if err != nil || len(code)/8 > 170 || !bytes.Equal(code, again) {
				t.Errorf("%s %s: %d instructions, repeatable %v, error %v", goarch, profile, len(code)/8, bytes.Equal(code, again), err)
			}
		}
	}
}
