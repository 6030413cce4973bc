package guest

import (
	"errors"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/output"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// maxPipeSize is the most that a command can make a pipe hold.
const maxPipeSize = 1 << 20

// stdio is both ends of a command's standard streams.
type stdio struct {
	child [3]int
	// opened lists the descriptors in child once each.
	opened []int
	// input is nil when standard input is closed. On a terminal it is outputs[0].
	input    *os.File
	outputs  []*os.File
	terminal bool
	// owner is the command's user.
	owner int
	// commandSide is the command's end of a terminal, which shows whether input waits there.
	commandSide *os.File
}

func openStdio(start *guestv1.Start) (*stdio, error) {
	s := &stdio{terminal: start.Terminal != nil, owner: channel.UserID}
	if start.Root {
		s.owner = 0
	}
	open := s.openPipes
	if s.terminal {
		open = s.openTerminal
	}
	if err := open(start); err != nil {
		s.closeAll()
		return nil, err
	}
	return s, nil
}

func (s *stdio) openPipes(start *guestv1.Start) (err error) {
	if start.OpenStdin {
		s.input, err = s.pipe(0)
	} else if s.child[0], err = unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		s.opened = append(s.opened, s.child[0])
	}
	for fd := 1; fd <= 2 && err == nil; fd++ {
		var ours *os.File
		if ours, err = s.pipe(fd); err == nil {
			s.outputs = append(s.outputs, ours)
		}
	}
	return err
}

// pipe makes the pipe that the child has as descriptor fd, and returns the other end.
func (s *stdio) pipe(fd int) (*os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	ours, theirs := ends[0], ends[1]
	if fd == 0 {
		ours, theirs = theirs, ours
	}
	s.child[fd], s.opened = theirs, append(s.opened, theirs)
	// Opening /dev/stdout checks the pipe's own permissions, and the command is another user.
	if err := errors.Join(unix.Fchown(theirs, s.owner, s.owner), unix.SetNonblock(ours, true)); err != nil {
		_ = unix.Close(ours)
		return nil, err
	}
	return os.NewFile(uintptr(ours), "pipe"), nil
}

func (s *stdio) openTerminal(start *guestv1.Start) error {
	master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	s.input = os.NewFile(uintptr(master), "terminal")
	s.outputs = []*os.File{s.input}
	number, err := unix.IoctlGetUint32(master, unix.TIOCGPTN)
	if err = errors.Join(err, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)); err != nil {
		return err
	}
	path := "/dev/pts/" + strconv.Itoa(int(number))
	slave, err := unix.Open(path, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.child, s.opened = [3]int{slave, slave, slave}, []int{slave}
	if s.commandSide, err = os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0); err != nil {
		return err
	}
	modes, err := unix.IoctlGetTermios(slave, unix.TCGETS)
	if err != nil {
		return err
	}
	modes.Iflag |= unix.IUTF8
	return errors.Join(unix.IoctlSetTermios(slave, unix.TCSETS, modes), unix.Fchown(slave, s.owner, s.owner), s.resize(start.Terminal))
}

func (s *stdio) resize(size *guestv1.Size) error {
	return withFD(s.input, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: uint16(size.Rows), Col: uint16(size.Columns)})
	})
}

// typeEndOfFile stands in for closing a terminal's input, which cannot be done:
// until the command ends, it types Ctrl-D whenever nothing waits to be read.
// Once would not do, since each reader uses one up, as does an unfinished line.
func (s *stdio) typeEndOfFile() {
	const endOfFile, eraseLine = "\x04", "\x15"
	wasEditing := false
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		var waiting int
		var modes *unix.Termios
		err := withFD(s.commandSide, func(fd int) (err error) {
			if waiting, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); err == nil {
				modes, err = unix.IoctlGetTermios(fd, unix.TCGETS)
			}
			if err == nil && waiting == 0 && underGvisor() {
				// There the last Ctrl-D may be waiting unseen, and with two in line no reader gets either.
				_, _ = unix.Read(fd, make([]byte, 1))
			}
			return err
		})
		if err == nil && waiting == 0 {
			// A line editor ignores Ctrl-D unless its line is empty, and one that
			// was waiting when the editor took over has reached that line as a NUL.
			keys, editing := endOfFile, modes.Lflag&unix.ICANON == 0
			if editing && wasEditing {
				keys = eraseLine + endOfFile
			}
			wasEditing = editing
			_, err = s.input.WriteString(keys)
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		time.Sleep(pause)
	}
}

// withFD lends a file's descriptor without making it blocking.
func withFD(file *os.File, use func(fd int) error) error {
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = conn.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}

func (s *stdio) closeChild() {
	for _, fd := range s.opened {
		_ = unix.Close(fd)
	}
	s.opened = nil
}

func (s *stdio) closeAll() {
	s.closeChild()
	for _, file := range append(s.outputs, s.input, s.commandSide) {
		_ = file.Close()
	}
}

// interrupt tells the pumps that the command has ended, and ends its input.
func (s *stdio) interrupt() {
	for _, file := range s.outputs {
		_ = file.SetDeadline(time.Unix(1, 0))
	}
	if s.terminal {
		_ = s.commandSide.Close()
	} else if s.input != nil {
		_ = s.input.Close()
	}
}

// pump copies one stream into the log until it ends or is interrupted, takes
// what was written by then, and calls drained. A background child may still
// hold the stream, so it then discards the rest rather than break its pipe.
func pump(file *os.File, log *output.Log, index int, drained func()) {
	defer file.Close()
	buffer := make([]byte, 2<<10)
	var err error
	for err == nil {
		var n int
		if n, err = file.Read(buffer); n > 0 {
			log.Write(index, buffer[:n])
		}
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 64<<10)
		}
	}
	held := errors.Is(err, os.ErrDeadlineExceeded)
	if held {
		_ = withFD(file, func(fd int) error {
			for total := 0; total < maxPipeSize; {
				n, err := unix.Read(fd, buffer)
				if n <= 0 {
					held = errors.Is(err, unix.EAGAIN)
					break
				}
				log.Write(index, buffer[:n])
				total += n
			}
			return nil
		})
	}
	drained()
	if held {
		for err = file.SetReadDeadline(time.Time{}); err == nil; {
			_, err = file.Read(buffer)
		}
	}
}
