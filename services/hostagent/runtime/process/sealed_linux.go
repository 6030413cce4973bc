package process

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// sealedCopy returns a copy of a program, in memory, that nobody can change.
//
// So that no container can overwrite it, an OCI runtime begins each start by
// making such a copy of itself and executing that. Started from one, it skips
// the step, which is a quarter of its work.
func sealedCopy(path string) (*os.File, error) {
	program, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	fd, err := unix.MemfdCreate("oci-runtime", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	sealed := os.NewFile(uintptr(fd), path)
	if _, err = io.Copy(sealed, program); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SEAL|unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_WRITE)
	}
	if err == nil {
		err = unix.Faccessat(unix.AT_FDCWD, procPath(sealed), unix.X_OK, 0) // A host may forbid executing such files.
	}
	if err != nil {
		return nil, errors.Join(err, sealed.Close())
	}
	return sealed, nil
}
