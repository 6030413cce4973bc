package runtime

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestCopyFileKeepsHolesAndFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	file, err := os.Create(dir + "/sparse")
	if err == nil {
		_, err = file.WriteAt([]byte("middle"), 8<<20)
	}
	if err := errors.Join(err, file.Truncate(16<<20), file.Close(), CopyFile(dir+"/sparse", dir+"/copy", 0o400)); err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(dir + "/sparse")
	got, _ := os.ReadFile(dir + "/copy")
	var stat unix.Stat_t
	if err := unix.Stat(dir+"/copy", &stat); err != nil || !bytes.Equal(got, want) || stat.Blocks > 4<<20/512 || stat.Mode&0o777 != 0o400 {
		t.Errorf("the copy has %d bytes in %d blocks and mode %o: %v", len(got), stat.Blocks, stat.Mode, err)
	}
	if err := errors.Join(os.Symlink("sparse", dir+"/link"), unix.Mkfifo(dir+"/pipe", 0o600)); err != nil {
		t.Fatal(err)
	}
	for from, to := range map[string]string{"/link": "/a", "/pipe": "/b", "/copy": "/link"} {
		if CopyFile(dir+from, dir+to, 0o600) == nil {
			t.Errorf("%s was copied to %s", from, to)
		}
	}
}
