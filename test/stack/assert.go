package stack

import (
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
)

// Patience is how long a test waits for what should take a moment, so that a busy machine does not fail it.
const Patience = time.Minute

// Check ends the test if err is set.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must ends the test if a call failed, and otherwise gives its value: `Must(call())(t)`.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// ErrOf keeps only the error of a call.
func ErrOf[T any](_ T, err error) error { return err }

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %.2000q, want %.2000q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// Contains fails the test unless text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.2000q", part, text)
		}
	}
}

// Eventually repeats try until it returns nil, and fails the test with its last error after [Patience].
func Eventually(t testing.TB, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(25 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", Patience, err)
		}
	}
}

// Refused fails the test unless err has the code and its message holds each of the phrases.
func Refused(t testing.TB, err error, code connect.Code, phrases ...string) {
	t.Helper()
	if err == nil || connect.CodeOf(err) != code {
		t.Errorf("got %.300s, want %s %q", fmt.Sprint(err), code, phrases)
		return
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%.300q does not say %q", err, phrase)
		}
	}
}

// All collects one of the SDK's lists.
func All[Item any](t testing.TB, list iter.Seq2[Item, error]) (items []Item) {
	t.Helper()
	for item, err := range list {
		Check(t, err)
		items = append(items, item)
	}
	return items
}
