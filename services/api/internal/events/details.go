package events

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Private starts the name of a detail that goes to the audit log, and to no watcher or webhook.
const Private = ledgerlink.Private

// clippedBytes is what is left of each detail of an event that would be too large for the log.
const clippedBytes = 512

// Encode gives an event its id and time, and returns it as the outbox holds it.
// Some details are a host's words, which must not be able to keep the event out of the log.
func Encode(event *v1.Event) []byte {
	if encoded := ledgerlink.Encode(event); len(encoded) <= ledgerlink.MaxEventBytes {
		return encoded
	}
	for name, value := range event.Details {
		if len(value) > clippedBytes {
			event.Details[name] = strings.ToValidUTF8(value[:clippedBytes], "") + "..."
		}
	}
	return ledgerlink.Encode(event)
}

// OnlyLogged is [Encode] for an event that no watcher or webhook gets.
func OnlyLogged(event *v1.Event) []byte {
	if event.Details == nil {
		event.Details = map[string]string{}
	}
	event.Details[ledgerlink.OnlyLogged] = "true"
	return Encode(event)
}

// SHA256 is a hash as details give it.
func SHA256[Content string | []byte](content Content) string {
	sum := sha256.Sum256([]byte(content))
	return hex.EncodeToString(sum[:])
}
