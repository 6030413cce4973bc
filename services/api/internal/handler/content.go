package handler

import (
	"context"
	"io"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
)

const uploadPieceBytes = 256 << 10

// ReadContent is ReadFile for a plain HTTP response. It writes to w only once the file is open.
func (h Files) ReadContent(ctx context.Context, req *v1.ReadFileRequest, w io.Writer) error {
	return download(ctx, h, (*compute.Files).ReadFile, req, fileRead(req), func(chunk *v1.FileChunk) error {
		_, err := w.Write(chunk.Data)
		return err
	})
}

// WriteContent is WriteFile for a plain HTTP body. Only a body that ends as announced replaces the file.
func (h Files) WriteContent(ctx context.Context, header *v1.UploadHeader, body io.Reader) (*v1.FileInfo, error) {
	var buffer []byte
	return upload(ctx, h, fileHost.WriteFile, details{"kind": "file"}, func() (*v1.WriteFileRequest, error) {
		if buffer == nil {
			buffer = make([]byte, uploadPieceBytes)
			return &v1.WriteFileRequest{Header: header}, nil
		}
		n, err := body.Read(buffer)
		if err != nil && err != io.EOF {
			return nil, fault.Invalid("body", "it broke off (%v), so the file is unchanged", err)
		}
		return &v1.WriteFileRequest{Data: buffer[:n], Done: err == io.EOF}, nil
	})
}
