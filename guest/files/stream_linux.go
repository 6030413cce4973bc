package files

import (
	"bufio"
	"io"
)

// Upload reads the chunks that follow a call. It ends with io.EOF only after `done`.
func Upload(conn io.Reader) io.Reader { return &upload{conn: conn} }

// Download sends what is written to it as replies.
func Download(conn io.Writer) *bufio.Writer { return newDownload(conn) }
