package sdk

import (
	"fmt"
	"slices"
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestIteratorsFetchPagesAsTheyAreNeeded(t *testing.T) {
	n := new(network)
	client := through(t, n)
	var want, got []string
	for range 130 {
		task, err := client.CreateTask(t.Context(), &gloveboxv1.CreateTaskRequest{})
		must(t, err)
		want = slices.Insert(want, 0, task.GetId())
	}
	for range client.ListTasks(t.Context()) {
		break
	}
	n.expect(t, "ListTasks", 1)
	for _, task := range stack.All(t, client.ListTasks(t.Context())) {
		got = append(got, task.GetId())
	}
	n.expect(t, "ListTasks", 1+2)
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestALargeFolderIsListedWhole(t *testing.T) {
	sandbox := newSandbox(t, through(t, new(network)))
	output(t, sandbox, "seq -w 2500 | xargs touch")
	files := stack.All(t, sandbox.List(t.Context(), "."))
	for i, file := range files {
		if file.GetName() != fmt.Sprintf("%04d", i+1) {
			t.Fatalf("entry %d is %v", i+1, file)
		}
	}
	if len(files) != 2500 {
		t.Errorf("got %d entries", len(files))
	}
	var codes []connect.Code
	for _, err := range sandbox.List(t.Context(), "none") {
		codes = append(codes, connect.CodeOf(err))
	}
	if !slices.Equal(codes, []connect.Code{connect.CodeNotFound}) {
		t.Errorf("a missing folder yields %v", codes)
	}
}
