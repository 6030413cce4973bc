package process

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// writeKit makes the folder that sandboxes see as [channel.KitPath]. It is
// named by its content, so an upgrade changes nothing under a live sandbox.
func (r *Runtime) writeKit() error {
	program, err := os.ReadFile(r.GuestBinary)
	if err != nil {
		return fmt.Errorf("read the guest program, which `make build` leaves beside glovebox: %w", err)
	}
	bundle := slices.Concat(r.Trust.Roots, r.Trust.Authority)
	sum := sha256.Sum256(slices.Concat(program, bundle))
	r.kit = r.state("kit-" + hex.EncodeToString(sum[:8]))
	if _, err := os.Stat(r.kit); err == nil {
		return nil
	}
	draft := r.state("kit-draft")
	err = errors.Join(os.MkdirAll(draft, 0o755), os.Chmod(draft, 0o755))
	for path, content := range map[string][]byte{channel.GuestPath: program, rootfs.BundlePath: bundle, rootfs.AuthorityPath: r.Trust.Authority} {
		file := filepath.Join(draft, filepath.Base(path))
		err = errors.Join(err, os.WriteFile(file, content, 0o555), os.Chmod(file, 0o555))
	}
	if err != nil {
		return err
	}
	return os.Rename(draft, r.kit)
}

func (r *Runtime) inKit(path string) string { return filepath.Join(r.kit, filepath.Base(path)) }
