package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
)

const logFile = "up.log"

// detach runs `glovebox up` with args in the background, and shows its log
// until it is ready. An instance that already runs is left as it is.
func detach(ctx context.Context, home instance.Instance, owner account, args []string, ready func(instance.Status)) error {
	if status, err := home.Status(ctx); err == nil && status.State == instance.Running {
		fmt.Fprintln(os.Stderr, "Glovebox was already running, and keeps its settings. To change them, run `glovebox down` first.")
		ready(status)
		return nil
	}
	log, err := os.OpenFile(home.DataPath(logFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	follow, err := os.Open(log.Name())
	if err != nil {
		return err
	}
	defer follow.Close()
	_, err = follow.Seek(0, io.SeekEnd)
	if err = errors.Join(err, log.Chown(owner.uid, owner.gid)); err != nil {
		return err
	}

	cmd := self(append([]string{"up"}, args...)...)
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for interrupted := ctx.Done(); ; {
		select {
		case <-interrupted:
			interrupted = nil
			_ = cmd.Process.Signal(syscall.SIGTERM)
		case <-ended:
			_, _ = io.Copy(os.Stderr, follow)
			return fmt.Errorf("the instance did not start; its log is %s", log.Name())
		case <-time.After(50 * time.Millisecond):
		}
		status, err := home.Status(ctx)
		_, _ = io.Copy(os.Stderr, follow)
		if err == nil && status.State == instance.Running {
			ready(status)
			return nil
		}
	}
}
