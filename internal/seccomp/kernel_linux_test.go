package seccomp

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

const childVariable = "SECCOMP_TEST_CHILD"

func TestMain(m *testing.M) {
	if layers := os.Getenv(childVariable); layers != "" {
		if err := child(layers == "both"); err != nil {
			fmt.Println(err)
		}
		return
	}
	os.Exit(m.Run())
}

func install(code []byte, err error) error {
	if err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(code) / 8), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

// child prints what the kernel answers. Its arguments would do nothing even without a filter.
func child(asCommand bool) error {
	runtime.LockOSThread()
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return err
	}
	if err := install(CompileGuest()); err != nil {
		return err
	}
	if asCommand {
		if err := install(Compile("code", nil)); err != nil {
			return err
		}
	}
	say := func(number, a, b uintptr) {
		_, _, errno := unix.Syscall(number, a, b, 0)
		fmt.Print(unix.ErrnoName(errno), " ")
	}
	say(unix.SYS_CLONE3, 0, 0)
	say(unix.SYS_IOCTL, 999, unix.TIOCSTI)
	say(unix.SYS_SOCKET, unix.AF_PACKET, 0xff)
	var limit unix.Rlimit
	fmt.Print(unix.Setrlimit(unix.RLIMIT_RSS, &unix.Rlimit{Cur: 42, Max: 42}), unix.Getrlimit(unix.RLIMIT_RSS, &limit), limit.Max == 42, " ")
	say(unix.SYS_MOUNT, 0, 0)
	return nil
}

func TestTheKernelAgrees(t *testing.T) {
	for layers, want := range map[string]struct {
		output string
		signal syscall.Signal
	}{
		"guest": {"EINVAL EBADF EINVAL <nil> <nil> true ENOSYS ", -1},
		"both":  {"ENOSYS EPERM EAFNOSUPPORT <nil> <nil> false ", syscall.SIGSYS},
	} {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), childVariable+"="+layers)
		output, err := cmd.Output()
		if cmd.ProcessState == nil {
			t.Fatal(err)
		}
		if signal := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(); string(output) != want.output || signal != want.signal {
			t.Errorf("%s: got %q and signal %d, want %q and %d", layers, output, signal, want.output, want.signal)
		}
	}
}
