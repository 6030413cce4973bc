package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// search is the words that an entry must all have. It is done here and not in SQL, where case depends on
// the database's locale, and a payload that holds a NUL is not JSON.
type search []word

// word is in lower case, as it was typed and as a payload would spell it.
type word struct {
	text    string
	encoded []byte
}

func parseSearch(text string) (words search) {
	for one := range strings.FieldsSeq(strings.ToLower(text)) {
		quoted, _ := json.Marshal(one) // Any string can be encoded.
		words = append(words, word{one, quoted[1 : len(quoted)-1]})
	}
	return words
}

// mayBeIn spares most payloads their decoding.
func (s search) mayBeIn(payload []byte) bool {
	if len(s) == 0 || payload == nil {
		return true
	}
	lower := bytes.ToLower(payload)
	return !slices.ContainsFunc(s, func(w word) bool { return !bytes.Contains(lower, w.encoded) })
}

func (s search) areIn(e *v1.Entry) bool {
	if len(s) == 0 {
		return true
	}
	texts := slices.AppendSeq([]string{e.Type, e.Id, e.KeyId, e.TaskId, e.SandboxId, e.RunId}, maps.Values(e.Details))
	lower := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(s, func(w word) bool { return !strings.Contains(lower, w.text) })
}
