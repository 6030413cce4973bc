package cli

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

const maxPolicy = 256 << 10

var errNotText = errors.New("it is not UTF-8 text; save it as UTF-8")

// readPolicy returns a policy file as UTF-8. An empty path means no policy.
func readPolicy(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("--policy: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxPolicy+1))
	if err != nil {
		return "", fmt.Errorf("--policy: %w", err)
	}
	if len(content) > maxPolicy {
		return "", fmt.Errorf("--policy %s: it is larger than the limit of 256 KiB", path)
	}
	text, err := decodeText(content)
	if err != nil {
		return "", fmt.Errorf("--policy %s: %w", path, err)
	}
	return text, nil
}

// decodeText accepts UTF-8, and UTF-16 with a byte order mark, which is what Windows PowerShell writes.
func decodeText(content []byte) (string, error) {
	var err error
	if rest, found := bytes.CutPrefix(content, []byte{0xff, 0xfe}); found {
		content, err = decodeUTF16(rest, binary.LittleEndian)
	} else if rest, found := bytes.CutPrefix(content, []byte{0xfe, 0xff}); found {
		content, err = decodeUTF16(rest, binary.BigEndian)
	}
	// A zero byte gives away UTF-16 without a mark, and UTF-32.
	if err != nil || !utf8.Valid(content) || bytes.IndexByte(content, 0) >= 0 {
		return "", errNotText
	}
	return string(bytes.TrimPrefix(content, []byte("\uFEFF"))), nil
}

func decodeUTF16(content []byte, order binary.ByteOrder) ([]byte, error) {
	units := make([]uint16, len(content)/2)
	for i := range units {
		units[i] = order.Uint16(content[2*i:])
	}
	text := utf16.Decode(units)
	if len(content)%2 != 0 || !slices.Equal(utf16.Encode(text), units) {
		return nil, errNotText
	}
	return []byte(string(text)), nil
}
