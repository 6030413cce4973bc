package portlink

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestOnlyAWholeStreamEndsWell(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var sent, carrier bytes.Buffer
	writer := New(nil, &carrier)
	for _, size := range []int{1, 0, 300, maxFrame, 2*maxFrame + 1} {
		piece := make([]byte, size)
		for i := range piece {
			piece[i] = byte(random.Uint32())
		}
		if n, err := io.MultiWriter(writer, &sent).Write(piece); n != size || err != nil {
			t.Fatal(n, err)
		}
	}
	if err := writer.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	whole := carrier.Bytes()
	if err := iotest.TestReader(New(iotest.HalfReader(bytes.NewReader(whole)), nil), sent.Bytes()); err != nil {
		t.Error(err)
	}
	for _, size := range []int{0, 2, 4, 5, 7, 313, len(whole) - 4, len(whole) - 1, random.IntN(len(whole))} {
		got, err := io.ReadAll(New(iotest.DataErrReader(bytes.NewReader(whole[:size])), nil))
		if !errors.Is(err, ErrCut) || !bytes.HasPrefix(sent.Bytes(), got) {
			t.Errorf("cut after %d bytes: read %d, and %v", size, len(got), err)
		}
	}
}
