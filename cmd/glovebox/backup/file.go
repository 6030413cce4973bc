package backup

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A backup is a tar archive of plain files in zstd, between two frames that zstd skips.
// The first has the signature and the format's number, and the last the SHA-256 of all before it.
const (
	signature = "glovebox-backup\n"
	// format is raised by any change that an older restore would misread.
	format = 1

	frameBytes = 8
	headBytes  = frameBytes + len(signature) + 4
	tailBytes  = frameBytes + sha256.Size

	maxJSONBytes = 4 << 20
	// maxSpoolBytes is far above any file of a spool. A restore has one in memory whole.
	maxSpoolBytes = 256 << 20
)

// The members of the archive, in their order. Each but the first is a folder.
const (
	aboutMember     = "about.json"
	spoolMembers    = "spool"
	databaseMembers = "databases"
	keyMembers      = "keys"
	bucketMembers   = "buckets"

	// layoutMember is the first of a database. Each of the rest is TABLE.NUMBER.
	layoutMember = "layout.json"
)

var errNoBackup = errors.New("it is not a Glovebox backup")

// about is the first member.
type about struct {
	Version string    `json:"version"`
	TakenAt time.Time `json:"takenAt"`
	// HostID is the source of the spool's events.
	HostID string `json:"hostId"`
	// Buckets are those that lay in the data folder.
	Buckets []string `json:"buckets"`
}

func skippedFrame(content []byte) []byte {
	const magic = 0x184D2A50
	return append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, magic), uint32(len(content))), content...)
}

func head(format uint32) []byte {
	return skippedFrame(binary.BigEndian.AppendUint32([]byte(signature), format))
}

func readFormat(file io.ReaderAt) (uint32, error) {
	got := make([]byte, headBytes)
	if _, err := file.ReadAt(got, 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	number := binary.BigEndian.Uint32(got[headBytes-4:])
	if !bytes.Equal(got, head(number)) {
		return 0, errNoBackup
	}
	return number, nil
}

// writer makes a backup beside its path, and moves it there when it is whole.
type writer struct {
	path    string
	draft   *os.File
	sum     hash.Hash
	zstd    *zstd.Encoder
	archive *tar.Writer
	began   time.Time
}

// create replaces nothing but an earlier backup or an empty file.
func create(path string) (*writer, error) {
	if err := checkReplaceable(path); err != nil {
		return nil, err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".partial-")
	if err != nil {
		return nil, fmt.Errorf("write beside %s: %w", path, err)
	}
	w := &writer{path: path, draft: draft, sum: sha256.New(), began: time.Now().Truncate(time.Second)}
	summed := io.MultiWriter(draft, w.sum)
	if _, err = summed.Write(head(format)); err == nil {
		// One thread, since the instance may be serving.
		w.zstd, err = zstd.NewWriter(summed, zstd.WithEncoderConcurrency(1))
	}
	if err != nil {
		w.discard()
		return nil, err
	}
	w.archive = tar.NewWriter(w.zstd)
	return w, nil
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := readFormat(file); !errors.Is(err, errNoBackup) {
			return err
		}
	}
	return fmt.Errorf("%s exists and is not a backup; name another file", path)
}

func (w *writer) add(ctx context.Context, name string, size int64, content io.Reader) error {
	err := w.archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.began})
	if err == nil {
		_, err = io.CopyN(w.archive, cancelable{ctx, content}, size)
	}
	return err
}

func (w *writer) addBytes(ctx context.Context, name string, content []byte) error {
	return w.add(ctx, name, int64(len(content)), bytes.NewReader(content))
}

func (w *writer) addJSON(ctx context.Context, name string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return w.addBytes(ctx, name, encoded)
}

// addFile leaves out what is appended to the file meanwhile.
func (w *writer) addFile(ctx context.Context, name string, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return w.add(ctx, name, info.Size(), file)
}

// finish returns the backup's size once it would outlast a loss of power.
func (w *writer) finish() (size int64, err error) {
	if err := errors.Join(w.archive.Close(), w.zstd.Close()); err != nil {
		return 0, err
	}
	_, writeErr := w.draft.Write(skippedFrame(w.sum.Sum(nil)))
	size, err = w.draft.Seek(0, io.SeekCurrent)
	if err := errors.Join(writeErr, err, w.draft.Sync(), w.draft.Close()); err != nil {
		return 0, err
	}
	if err := os.Rename(w.draft.Name(), w.path); err != nil {
		return 0, err
	}
	return size, syncFolder(filepath.Dir(w.path))
}

// discard does nothing after finish.
func (w *writer) discard() {
	_ = w.draft.Close()
	_ = os.Remove(w.draft.Name())
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// reader reads the members of a backup. Between calls of next, it is the content of one.
type reader struct {
	*tar.Reader
	about about
	zstd  *zstd.Decoder
}

// verify reads all of a file once, and returns a reader only if that is as it was written.
func verify(ctx context.Context, file *os.File) (*reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	if number, err := readFormat(file); err != nil {
		return nil, err
	} else if number != format {
		return nil, fmt.Errorf("it has format %d, and this Glovebox reads format %d; restore it with the release that wrote it, or a newer one", number, format)
	}
	sum, tail, end := sha256.New(), make([]byte, tailBytes), max(info.Size()-tailBytes, 0)
	if _, err := io.Copy(sum, cancelable{ctx, io.NewSectionReader(file, 0, end)}); err != nil {
		return nil, err
	}
	if _, err := file.ReadAt(tail, end); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if want := skippedFrame(sum.Sum(nil)); !bytes.Equal(tail[:frameBytes], want[:frameBytes]) {
		return nil, errors.New("it is cut short: it does not end with its checksum")
	} else if !bytes.Equal(tail, want) {
		return nil, errors.New("it was altered or damaged: its checksum does not match")
	}

	r := new(reader)
	if r.zstd, err = zstd.NewReader(cancelable{ctx, io.NewSectionReader(file, 0, end)}, zstd.WithDecoderConcurrency(1)); err != nil {
		return nil, err
	}
	r.Reader = tar.NewReader(r.zstd)
	if name, err := r.next(); err != nil || name != aboutMember || r.decode(&r.about) != nil {
		r.close()
		return nil, errors.New("it does not begin with a readable " + aboutMember)
	}
	return r, nil
}

// next returns io.EOF after the last member.
func (r *reader) next() (name string, err error) {
	header, err := r.Next()
	switch {
	case err != nil:
		return "", err
	case !fs.ValidPath(header.Name):
		return "", fmt.Errorf("it has the path %.200q, which could leave the data folder", header.Name)
	case header.Typeflag != tar.TypeReg:
		return "", fmt.Errorf("it has %.200q, which is not a plain file", header.Name)
	case filepath.Dir(header.Name) == spoolMembers && header.Size > maxSpoolBytes:
		return "", fmt.Errorf("it has %.200q, which is larger than any file of a spool", header.Name)
	}
	return header.Name, nil
}

func (r *reader) decode(value any) error {
	return json.NewDecoder(io.LimitReader(r, maxJSONBytes)).Decode(value)
}

func (r *reader) close() { r.zstd.Close() }

type cancelable struct {
	ctx context.Context
	r   io.Reader
}

func (c cancelable) Read(p []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.r.Read(p)
}
