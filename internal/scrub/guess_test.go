package scrub

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
)

// passed returns what a sandbox has of an echoed text while the stream has not ended.
func passed(needles Needles, text string) string {
	got, _ := io.ReadAll(needles.Reader(io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))))
	return string(got)
}

func TestHoldingBackTellsNothingOfASecretsSecondHalf(t *testing.T) {
	const secret = "key_0123456789/abcdefghijklmnopqrstuvw+="
	needles := Forms(secret)
	for _, form := range needles {
		for known := (len(form) + 1) / 2; known < len(form)-1; known++ {
			right, wrong := string(form[:known+1]), string(form[:known])+"!"
			if !needles.Mask([]byte(right)) && passed(needles, "echo "+right) != passed(needles, "echo "+wrong) {
				t.Errorf("an echo tells %q from %q", right, wrong)
			}
		}
	}
	for text, want := range map[string]string{"<" + secret + ">": "<" + strings.Repeat("*", len(secret)) + ">", "key_9 is another": "key_9 is another"} {
		if got := passed(needles, text); got != want {
			t.Errorf("%q stalls at %q", text, got)
		}
	}
}

func TestCompressedMessagesAreRefused(t *testing.T) {
	for line, refused := range map[string]bool{"Grpc-Encoding gzip": true, "Sec-Websocket-Extensions permessage-deflate": true, "Grpc-Encoding identity": false} {
		name, value, _ := strings.Cut(line, " ")
		err := Forms("a long secret").Reply(&http.Response{Header: http.Header{name: {value}}, Body: http.NoBody, Request: &http.Request{}})
		if _, got := errors.AsType[*EncodingError](err); got != refused {
			t.Errorf("%s got %v", line, err)
		}
	}
}
