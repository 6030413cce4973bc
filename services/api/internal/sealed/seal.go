package sealed

import (
	"bytes"
	"errors"
	"io"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
)

// A stored object is this line, and then an age file for the object's X25519 key. That holds
// the line again with the tenant and the id, and then what the host sent, compressed with zstd.
//
// Only the key's holder knows its public half, so nobody else can write a file that it opens.
// Age authenticates each 64 KiB before it yields them, and marks the last, so a cut shows too.
func (k Kind) formatLine() string { return "glovebox " + string(k) + " 1\n" }

const window = 1 << 20

var errUnknownFormat = errors.New("it does not begin as any that this version of Glovebox writes")

func (k Kind) binding(tenant, id string) []byte {
	return []byte(k.formatLine() + tenant + "/" + id + "\n")
}

// seal writes all of content to w in the stored form.
func (k Kind) seal(w io.Writer, key *age.X25519Identity, tenant, id string, content io.Reader) error {
	if _, err := io.WriteString(w, k.formatLine()); err != nil {
		return err
	}
	encrypted, err := age.Encrypt(w, key.Recipient())
	if err != nil {
		return err
	}
	if _, err := encrypted.Write(k.binding(tenant, id)); err != nil {
		return err
	}
	compressed, err := zstd.NewWriter(encrypted, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window))
	if err != nil {
		return err
	}
	if _, err := io.Copy(compressed, content); err != nil {
		return err
	}
	if err := compressed.Close(); err != nil {
		return err
	}
	return encrypted.Close()
}

// unseal returns what was sealed. It yields only authentic bytes, and io.EOF only after all of them.
func (k Kind) unseal(stored io.Reader, key *age.X25519Identity, tenant, id string) (io.ReadCloser, error) {
	if !beginsWith(stored, []byte(k.formatLine())) {
		return nil, errUnknownFormat
	}
	decrypted, err := age.Decrypt(stored, key)
	if err != nil {
		return nil, err
	}
	if !beginsWith(decrypted, k.binding(tenant, id)) {
		return nil, errors.New("it is not that " + string(k))
	}
	content, err := zstd.NewReader(wholeOnly{decrypted}, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return nil, err
	}
	return content.IOReadCloser(), nil
}

func beginsWith(r io.Reader, want []byte) bool {
	got := make([]byte, len(want))
	_, err := io.ReadFull(r, got)
	return err == nil && bytes.Equal(got, want)
}

// wholeOnly keeps the decoder from taking a cut between two of its frames for the end.
type wholeOnly struct{ io.Reader }

func (w wholeOnly) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	}
	return n, err
}
