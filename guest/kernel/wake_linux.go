package kernel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
)

// Hold stops the commands of a microVM, so that none goes on after a restore with the old time or
// random numbers. gVisor takes both from the host.
func (k *Kernel) Hold() error {
	k.packing.Lock() // One that the host has given up on is about to thaw them.
	defer k.packing.Unlock()
	return k.freeze("1")
}

// Wake brings the kernel up to date, and then lets the commands go on.
func (k *Kernel) Wake(wake *guestv1.Wake) error {
	var err error
	if k.redirect != nil {
		err = k.redirect.Renew()
	} else {
		now := unix.NsecToTimespec(wake.UnixNanos)
		err = errors.Join(unix.ClockSettime(unix.CLOCK_REALTIME, &now), k.reseed(wake.Entropy))
	}
	if err = errors.Join(err, k.trust.write(wake.Trust)); err != nil {
		return fmt.Errorf("wake the sandbox: %w", err)
	}
	return k.freeze("0")
}

// reseed also makes the generator start afresh, which it would otherwise do only within a minute.
func (k *Kernel) reseed(entropy []byte) error {
	if len(entropy) < 32 {
		return errors.New("too little entropy was sent")
	}
	// A struct rand_pool_info: how many bits to credit, how many bytes follow, and those.
	pool := binary.NativeEndian.AppendUint32(nil, uint32(8*len(entropy)))
	pool = append(binary.NativeEndian.AppendUint32(pool, uint32(len(entropy))), entropy...)
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, k.random.Fd(), unix.RNDADDENTROPY, uintptr(unsafe.Pointer(&pool[0]))); errno != 0 {
		return errno
	}
	return unix.IoctlSetInt(int(k.random.Fd()), unix.RNDRESEEDCRNG, 0)
}

// trustFiles are the authorities in the kit. They stay open, since another host has another authority.
type trustFiles struct {
	authority, bundle *os.File
	written           []byte
}

func (t *trustFiles) create(kit string, trust *guestv1.Trust) (err error) {
	if t.authority, err = os.OpenFile(kit+"/"+path.Base(rootfs.AuthorityPath), os.O_WRONLY|os.O_CREATE, 0o444); err != nil {
		return err
	}
	if t.bundle, err = os.OpenFile(kit+"/"+path.Base(rootfs.BundlePath), os.O_WRONLY|os.O_CREATE, 0o444); err != nil {
		return err
	}
	return errors.Join(t.authority.Chown(nobody, nobody), t.bundle.Chown(nobody, nobody), os.Chown(kit, nobody, nobody), t.write(trust))
}

func (t *trustFiles) write(trust *guestv1.Trust) error {
	bundle := slices.Concat(trust.GetRoots(), trust.GetAuthority())
	if bytes.Equal(bundle, t.written) {
		return nil
	}
	for file, content := range map[*os.File][]byte{t.authority: trust.GetAuthority(), t.bundle: bundle} {
		_, err := file.WriteAt(content, 0)
		if err = errors.Join(err, file.Truncate(int64(len(content)))); err != nil {
			return err
		}
	}
	t.written = bundle
	return nil
}
