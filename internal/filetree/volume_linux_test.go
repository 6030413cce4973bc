package filetree

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

func TestAVolumeHoldsOnlyWhatAnyKernelCanMake(t *testing.T) {
	from, to, owners := newFolder(t), newFolder(t), Owners{0, 100}
	in := func(name string) string { return from.Name() + "/" + name }
	check(t, os.WriteFile(in("file"), []byte("text"), 0o600), os.Link(in("file"), in("twin")), os.WriteFile(in("cover"), nil, 0), syscall.Mknod(in("whiteout"), syscall.S_IFCHR, 0))
	var stream bytes.Buffer
	used, err := PackVolume(t.Context(), &stream, from, owners, true)
	check(t, err, UnpackVolume(bytes.NewReader(stream.Bytes()), to, owners), UnpackVolume(strings.NewReader(""), to, owners))
	if entries, _ := os.ReadDir(to.Name()); used != 4 || len(entries) != 2 {
		t.Errorf("%d bytes came out as %v", used, entries)
	}
	// Only its source's own end says that a stream was authentic.
	unfinished := io.MultiReader(bytes.NewReader(stream.Bytes()), iotest.ErrReader(io.ErrClosedPipe))
	if err := UnpackVolume(unfinished, newFolder(t), owners); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a stream that failed at its end: %v", err)
	}
}

func TestScanningKeepsBytesAndLeavesOutHoles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		content, pages := make([]byte, random.IntN(3*chunkSize)+1), random.IntN(6)
		for range pages {
			content[random.IntN(len(content))] = 1
		}
		to, path := newFolder(t), t.TempDir()+"/file"
		check(t, os.WriteFile(path, content, 0o600))
		file, err := os.Open(path)
		var stream bytes.Buffer
		p := &packer{w: &stream, buffer: make([]byte, chunkSize), volume: &volumeTally{}}
		check(t, err, (&entry{Kind: kindFile, Name: []byte("file"), Size: int64(len(content))}).write(&stream),
			p.scan(t.Context(), int(file.Fd()), int64(len(content))), (&entry{Kind: kindEnd}).write(&stream), file.Close())
		length := stream.Len()
		check(t, UnpackVolume(&stream, to, Owners{}))
		if got, _ := os.ReadFile(to.Name() + "/file"); !bytes.Equal(got, content) || length > pages*pageSize+1024 {
			t.Fatalf("%d bytes with %d that are set took %d, and came out as %d", len(content), pages, length, len(got))
		}
	}
}
