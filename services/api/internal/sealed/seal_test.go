package sealed

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"filippo.io/age"
)

func TestOnlyWholeAndUntouchedBytesOpen(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	key, _ := age.GenerateX25519Identity()
	otherKey, _ := age.GenerateX25519Identity()
	for _, size := range []int{0, 1, 200_000} {
		content := make([]byte, size)
		_, _ = source.Read(content)
		var sealed bytes.Buffer
		if err := Snapshot.seal(&sealed, key, "tenant", "id", bytes.NewReader(content)); err != nil {
			t.Fatal(err)
		}
		whole := sealed.Bytes()
		opens := func(stored []byte, key *age.X25519Identity, tenant, id string) bool {
			plain, err := Snapshot.unseal(bytes.NewReader(stored), key, tenant, id)
			if err != nil {
				return false
			}
			defer plain.Close()
			got, err := io.ReadAll(plain)
			if !bytes.HasPrefix(content, got) || err == nil && len(got) < size {
				t.Fatalf("%d bytes of %d came out, and not all are the content", len(got), size)
			}
			return err == nil
		}
		if !opens(whole, key, "tenant", "id") {
			t.Fatalf("%d bytes do not open", size)
		}
		if opens(whole, otherKey, "tenant", "id") || opens(whole, key, "other", "id") || opens(whole, key, "tenant", "other") || opens(append(slices.Clone(whole), 0), key, "tenant", "id") {
			t.Errorf("%d bytes open with another key, tenant or id, or with more after them", size)
		}
		// Beside random places: the end, and the borders of age's chunks.
		const chunk = 64<<10 + 16
		header := bytes.Index(whole, []byte("\n--- ")) + len("\n--- ") + 43 + 1 + 16
		places := []int{len(whole) - 1, len(whole) - 16, header}
		for at := header + chunk; at < len(whole); at += chunk {
			places = append(places, at)
		}
		for range 100 {
			places = append(places, random.IntN(len(whole)))
		}
		for _, at := range places {
			flipped := slices.Clone(whole)
			flipped[at] ^= 1 << random.IntN(8)
			if opens(flipped, key, "tenant", "id") || opens(whole[:at], key, "tenant", "id") {
				t.Errorf("%d bytes open when flipped or cut at %d of %d", size, at, len(whole))
			}
		}
	}
}
