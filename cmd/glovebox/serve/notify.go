package serve

import (
	"log/slog"
	"net"
	"os"
)

// Notifier returns the function that tells systemd, if it started this process, that it is ready.
// It unsets the socket's variable at once: an OCI runtime that inherited it would mount the socket in a sandbox.
func Notifier() func() {
	socket := os.Getenv("NOTIFY_SOCKET")
	_ = os.Unsetenv("NOTIFY_SOCKET")
	return func() {
		if socket == "" {
			return
		}
		conn, err := net.Dial("unixgram", socket)
		if err == nil {
			defer conn.Close()
			_, err = conn.Write([]byte("READY=1"))
		}
		if err != nil {
			slog.Warn("could not tell systemd that this service is ready", "error", err)
		}
	}
}
