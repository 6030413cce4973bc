package channel

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// maxFiles is how many files may come with one write.
const maxFiles = 2

// ReadWithFiles is a read that also returns the files which came with the bytes.
func ReadWithFiles(conn *net.UnixConn, p []byte) (n int, files []*os.File, err error) {
	control := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, size, _, _, err := conn.ReadMsgUnix(p, control)
	if err != nil {
		return 0, nil, err
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:size])
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	if n == 0 && len(p) > 0 {
		err = io.EOF
	}
	return n, files, err
}

// FileSender is the host's end of a channel over a Unix socket. It never takes a file from the guest.
type FileSender struct {
	net.Conn
	mu       sync.Mutex
	enclosed []*os.File
}

// Enclose sends files with the next write, so they arrive no later than any
// message written after this call. It takes them over.
func (s *FileSender) Enclose(files ...*os.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	closeAll(s.enclosed)
	s.enclosed = files
}

func (s *FileSender) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	files := s.enclosed
	s.enclosed = nil
	s.mu.Unlock()
	defer closeAll(files)
	if socket, ok := s.Conn.(*net.UnixConn); ok && len(files) > 0 {
		var fds []int
		for _, file := range files {
			fds = append(fds, int(file.Fd()))
		}
		if n, _, err = socket.WriteMsgUnix(p, syscall.UnixRights(fds...), nil); err != nil || n == len(p) {
			return n, err
		}
	}
	rest, err := s.Conn.Write(p[n:])
	return n + rest, err
}

// Close also closes files that were never sent.
func (s *FileSender) Close() error {
	s.Enclose()
	return s.Conn.Close()
}

// FileReceiver is the guest's end.
type FileReceiver struct {
	*net.UnixConn
	mu       sync.Mutex
	received []*os.File
}

func (r *FileReceiver) Read(p []byte) (int, error) {
	n, files, err := ReadWithFiles(r.UnixConn, p)
	if len(files) > 0 {
		r.mu.Lock()
		defer r.mu.Unlock()
		closeAll(r.received)
		r.received = files
	}
	return n, err
}

// Take returns the files that came last.
func (r *FileReceiver) Take() []*os.File {
	r.mu.Lock()
	defer r.mu.Unlock()
	files := r.received
	r.received = nil
	return files
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
