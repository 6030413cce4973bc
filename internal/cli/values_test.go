package cli

import (
	"maps"
	"testing"
)

func TestSize(t *testing.T) {
	for text, want := range map[string]size{"512MiB": 512, "512m": 512, "1GiB": 1024, "1g": 1024, "1.5GB": 1536, "2 Gi": 2048, "1t": 1 << 20, "1025k": 2, "0": 0} {
		var got size
		if err := got.Set(text); err != nil || got != want {
			t.Errorf("%q gave %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "512", "-1g", "1e3m", "NaNg", "MiB", "1x", "4096t", "1g1m"} {
		if new(size).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestParseEnv(t *testing.T) {
	t.Setenv("PASSED", "on")
	got, err := parseEnv([]string{"A=1", "A=b=c,d", "EMPTY=", "PASSED"})
	if want := map[string]string{"A": "b=c,d", "EMPTY": "", "PASSED": "on"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, entry := range []string{"", "=x", "GLOVEBOX_NEVER_SET", "A=\xff"} {
		if _, err := parseEnv([]string{entry}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}
