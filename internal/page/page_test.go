package page

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// listOf has count items, each of the given size, or unweighed if that is 0.
func listOf(count, bytes int) (List[string], []string) {
	var items []string
	for i := range count {
		items = append(items, fmt.Sprintf("item%04d", i))
	}
	list := List[string]{
		Valid: func(key string) bool { return strings.HasPrefix(key, "item") },
		Key:   func(item string) string { return item },
		Fetch: func(after string, count int32) ([]string, error) {
			rest := items[slices.Index(items, after)+1:]
			return rest[:min(len(rest), int(count))], nil
		},
	}
	if bytes > 0 {
		list.Bytes = func(string) int { return bytes }
	}
	return list, items
}

func TestPagesHoldEveryItemOnce(t *testing.T) {
	for _, c := range []struct {
		count, bytes int
		size         uint32
		want         []int
	}{
		{0, 0, 2, []int{0}},
		{4, 0, 2, []int{2, 2}},
		{5, 0, 2, []int{2, 2, 1}},
		{101, 0, 0, []int{100, 1}},
		{2 * weighedBatch, 1, weighedBatch, []int{weighedBatch, weighedBatch}},
		{101, 1, 0, []int{100, 1}},
		{9, maxBytes / 4, 0, []int{4, 4, 1}},
		{2, 2 * maxBytes, 0, []int{1, 1}},
	} {
		list, want := listOf(c.count, c.bytes)
		var all []string
		var sizes []int
		for request := (&v1.ListTasksRequest{PageSize: c.size}); sizes == nil || request.PageToken != "" && len(sizes) < 10; {
			items, next, err := list.Page(request)
			if err != nil {
				t.Fatal(err)
			}
			all, sizes, request.PageToken = append(all, items...), append(sizes, len(items)), next
		}
		if !slices.Equal(sizes, c.want) || !slices.Equal(all, want) {
			t.Errorf("%+v: got pages of %v with %v", c, sizes, all)
		}
	}
}

func TestErrors(t *testing.T) {
	list, _ := listOf(3, 0)
	for _, token := range []string{"not base64", base64.RawURLEncoding.EncodeToString([]byte("of another list"))} {
		if _, _, err := list.Page(&v1.ListTasksRequest{PageToken: token}); connect.CodeOf(err) != connect.CodeInvalidArgument {
			t.Errorf("%q: %v", token, err)
		}
	}
	list.Fetch = func(string, int32) ([]string, error) { return nil, io.ErrClosedPipe }
	if _, _, err := list.Page(&v1.ListTasksRequest{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed fetch gave %v", err)
	}
}
