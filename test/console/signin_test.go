package console

import "testing"

func TestSignIn(t *testing.T) {
	t.Parallel()
	play(t, "signin")
}
