package console

import "testing"

func TestPacksKeysAndMembers(t *testing.T) {
	t.Parallel()
	play(t, "packs keys members")
}
