package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// heldFile has the held instance's variables, where scripts/play-console looks for them.
const heldFile = "../../bin/console.env"

// hold keeps an instance up until a signal comes.
func hold(s *scene) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	instance, err := stack.New(s.flags()...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, instance.Close()) }()
	if err := instance.Launch(); err != nil {
		return fmt.Errorf("%w\n%s", err, instance.Log())
	}
	s.instance.Store(instance)

	var exports strings.Builder
	for _, variable := range append(s.env(), fmt.Sprint("GLOVEBOX_TEST_HOLDER=", os.Getpid())) {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&exports, "export %s='%s'\n", name, strings.ReplaceAll(value, "'", `'\''`))
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(heldFile), 0o755), os.WriteFile(heldFile, []byte(exports.String()), 0o600)); err != nil {
		return err
	}
	defer os.Remove(heldFile)
	// Under sudo, the specs run as the checkout's owner.
	if checkout, err := os.Stat("."); err == nil {
		_ = os.Chown(heldFile, int(checkout.Sys().(*syscall.Stat_t).Uid), -1)
	}
	fmt.Printf("%sThese are in bin/console.env. Run specs with scripts/play-console, and stop with Ctrl-C or: kill %d\n", &exports, os.Getpid())
	<-ctx.Done()
	return nil
}
