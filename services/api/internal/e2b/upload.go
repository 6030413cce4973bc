package e2b

import (
	"cmp"
	"context"
	"io"
	"math"
	"mime"
	"mime/multipart"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"connectrpc.com/connect"
	"github.com/klauspost/compress/gzip"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	uploadPieceBytes = 256 << 10
	// maxFormParts bounds one form's parts, and maxFormGap the bytes of each that are no file's content.
	maxFormParts, maxFormGap = 10_000, 64 << 10

	metadataHeader                   = "X-Metadata-"
	maxMetadataKey, maxMetadataBytes = 246, 4096

	// drainPatience is how long the rest of a refused upload is read. Most clients see no answer until they have sent it all.
	drainPatience = 5 * time.Second
)

// written is the reply about one file of an upload.
type written struct {
	Name     string            `json:"name"`
	Path     string            `json:"path"`
	Type     string            `json:"type"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

func (t transfers) upload(w http.ResponseWriter, r *http.Request) error {
	files, err := t.receive(r)
	if err != nil {
		if http.NewResponseController(w).SetReadDeadline(time.Now().Add(drainPatience)) == nil {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		return err
	}
	writeJSON(w, http.StatusOK, files)
	return nil
}

func (t transfers) receive(r *http.Request) ([]written, error) {
	c, name, err := transferOf(r)
	if err != nil {
		return nil, err
	}
	attributes, err := attributesOf(r.Header)
	if err != nil {
		return nil, err
	}
	body, err := decoded(r)
	if err != nil {
		return nil, err
	}
	u := &uploader{transfers: t, caller: c, attributes: attributes, buffer: make([]byte, uploadPieceBytes)}
	switch kind, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "multipart/form-data":
		err = u.putForm(r.Context(), name, body, parameters["boundary"])
	case "application/octet-stream":
		err = u.put(r.Context(), name, body)
	default:
		err = fault.Invalid("Content-Type", "must be multipart/form-data or application/octet-stream")
	}
	return u.files, err
}

func decoded(r *http.Request) (io.Reader, error) {
	switch strings.ToLower(r.Header.Get("Content-Encoding")) {
	case "", "identity":
		return r.Body, nil
	case "gzip":
		body, err := gzip.NewReader(r.Body)
		if err != nil {
			return nil, fault.Invalid("body", "is not gzip, as Content-Encoding says")
		}
		return body, nil
	}
	return nil, fault.Invalid("Content-Encoding", "must be gzip or identity")
}

// attributesOf returns the attributes that hold an upload's metadata.
func attributesOf(header http.Header) (map[string]string, error) {
	attributes, size := map[string]string{}, 0
	for name, values := range header {
		key, ours := strings.CutPrefix(name, metadataHeader)
		if !ours {
			continue
		}
		if key == "" || len(key) > maxMetadataKey {
			return nil, fault.Invalid("metadata", "a key must have from 1 to %d bytes", maxMetadataKey)
		}
		if strings.ContainsFunc(values[0], func(c rune) bool { return c < ' ' || c > '~' }) {
			return nil, fault.Invalid("metadata", "the value of %s must be printable ASCII", key)
		}
		key = metadataPrefix + strings.ToLower(key)
		attributes[key], size = values[0], size+len("user.")+len(key)+len(values[0])
	}
	if size > maxMetadataBytes {
		return nil, fault.Invalid("metadata", "it takes %d bytes, and the limit is %d", size, maxMetadataBytes)
	}
	return attributes, nil
}

// An uploader writes the files of one request, each whole or not at all.
type uploader struct {
	transfers
	caller     caller
	attributes map[string]string
	buffer     []byte
	files      []written
}

// putForm writes each part named `file`, under its own name unless the request has one. Those before a failure stay.
func (u *uploader) putForm(ctx context.Context, name string, body io.Reader, boundary string) error {
	limited := &io.LimitedReader{R: body}
	form := multipart.NewReader(limited, boundary)
	for count := 0; ; count++ {
		limited.N = maxFormGap
		part, err := form.NextRawPart()
		switch {
		case err == io.EOF && len(u.files) == 0:
			return fault.Invalid("body", "the form has no part named `file`")
		case err == io.EOF:
			return nil
		case err != nil:
			return fault.Invalid("body", "the form broke off, is malformed, or has over %d KiB that are no file (%.200v)", maxFormGap>>10, err)
		case count == maxFormParts:
			return fault.Invalid("body", "a form may have at most %d parts", maxFormParts)
		case part.FormName() != "file":
			continue
		case name != "" && len(u.files) > 0:
			return fault.Invalid("path", "names one file, and the form has more; only the first was written")
		}
		// Not FileName, which drops the folders.
		_, parameters, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition"))
		limited.N = math.MaxInt64
		if err := u.put(ctx, cmp.Or(name, parameters["filename"]), part); err != nil {
			return err
		}
	}
}

func (u *uploader) put(ctx context.Context, name string, content io.Reader) error {
	if name == "" || !utf8.ValidString(name) {
		return fault.Invalid("path", "must name the file, in UTF-8")
	}
	name = u.caller.resolve(name)
	u.folders.provide(ctx, u.caller, path.Dir(name))
	info, err := u.write(ctx, name, content)
	switch {
	case says(err, connect.CodeResourceExhausted, "no space left"):
		return withStatus(http.StatusInsufficientStorage, connect.CodeResourceExhausted, "%s", shown.Public(ctx, err).Message())
	case u.caller.user == plainUser && says(err, connect.CodePermissionDenied, "permission denied"):
		return fault.Denied("%s; a file call has its user's rights, so set its option `user` to root", shown.Public(ctx, err).Message())
	case err != nil:
		return err
	}
	u.files = append(u.files, written{path.Base(name), name, "file", metadataOf(info)})
	return nil
}

// write sends `done` only once content has reported its end.
func (u *uploader) write(ctx context.Context, name string, content io.Reader) (*v1.FileInfo, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := u.api.Files.WriteFile(ctx)
	if err != nil {
		return nil, err
	}
	next := &v1.WriteFileRequest{Header: &v1.UploadHeader{SandboxId: u.caller.sandboxID, User: string(u.caller.user), Path: name, Attributes: u.attributes}}
	for {
		size, ended, err := gather(content, u.buffer)
		if err != nil {
			cancel()
			_, _ = stream.CloseAndReceive()
			return nil, fault.Invalid("body", "it broke off (%.200v), so %s is unchanged", err, name)
		}
		next.Data, next.Done = u.buffer[:size], ended
		// When Send fails the API has answered early, and CloseAndReceive says with what.
		if stream.Send(next) != nil || next.Done {
			return stream.CloseAndReceive()
		}
		next = new(v1.WriteFileRequest)
	}
}

// gather is like [io.ReadFull], but keeps a reader's end apart from its breaking off.
func gather(from io.Reader, into []byte) (size int, ended bool, _ error) {
	for size < len(into) {
		n, err := from.Read(into[size:])
		if size += n; err == io.EOF {
			return size, true, nil
		} else if err != nil {
			return size, false, err
		}
	}
	return size, false, nil
}
