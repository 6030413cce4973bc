package secretstore_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

func TestAValueNeverPrints(t *testing.T) {
	const text = "token-12345"
	value := secretstore.NewValue(text)
	var printed strings.Builder
	for _, holder := range []any{value, &value, []secretstore.Value{value}, struct{ Open, closed secretstore.Value }{value, value}} {
		for _, verb := range strings.Fields("%v %+v %#v %s %q %x %d %p") {
			fmt.Fprintf(&printed, verb, holder)
		}
		if err := json.NewEncoder(&printed).Encode(holder); err != nil {
			t.Error(err)
		}
		slog.New(slog.NewTextHandler(&printed, nil)).Info("", "value", holder)
		slog.New(slog.NewJSONHandler(&printed, nil)).Info("", "value", holder)
	}
	if all := printed.String(); strings.Contains(all, text) || strings.Contains(all, hex.EncodeToString([]byte(text))) {
		t.Errorf("the value is in %s", all)
	}
	if fmt.Sprint(value) != "[redacted]" || value.Reveal() != text {
		t.Errorf("it prints as %v and reveals %q", value, value.Reveal())
	}
}
