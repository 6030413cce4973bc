package webhooks

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// The secret's form and the signature are those of Standard Webhooks 1.0.
const (
	secretPrefix = "whsec_"
	secretBytes  = 32
)

func newSecret() secretstore.Value {
	key := make([]byte, secretBytes)
	_, _ = rand.Read(key) // It never returns an error.
	return secretstore.NewValue(secretPrefix + base64.StdEncoding.EncodeToString(key))
}

func signingKey(secret secretstore.Value) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.TrimPrefix(secret.Reveal(), secretPrefix))
}

func signedHeader(key []byte, id string, at time.Time, body []byte) http.Header {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return http.Header{
		"Content-Type":      {"application/json"},
		"User-Agent":        {"Glovebox"},
		"Webhook-Id":        {id},
		"Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))},
	}
}

// encode writes an event as the API does, but in printable ASCII without HTML's
// characters: an agent's text in it stays text if the body is put in a page or a terminal.
func encode(event *v1.Event) ([]byte, error) {
	spaced, err := protojson.MarshalOptions{EmitUnpopulated: true}.Marshal(event)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, spaced); err != nil {
		return nil, err
	}
	body := make([]byte, 0, compact.Len())
	// JSON has these characters only inside strings, where an escape means the same.
	for _, c := range compact.String() {
		if c <= '~' && !strings.ContainsRune("<>&'", c) {
			body = append(body, byte(c))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			body = fmt.Appendf(body, `\u%04x`, unit)
		}
	}
	return body, nil
}
