// Package browser tests the browser, vision and documents packs through the tool layer, in real sandboxes.
//
// Every host that a call may reach has a route to a server on loopback, so no name is resolved.
package browser

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var (
	isolation = flag.String("isolation", "process", "the isolation that the packs are approved with")
	monitor   = flag.String("monitor", "qemu", "what runs microVMs")
	keep      = flag.String("screenshot", "", "a `file` in which to keep the first test's screenshot")
)

var (
	check    = stack.Check
	contains = stack.Contains

	shared *stack.Stack
	// agentKey may only call packs.
	agentKey string
)

func TestMain(m *testing.M) {
	flag.Parse()
	code, err := runAll(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runAll(m *testing.M) (code int, err error) {
	scratch, err := os.MkdirTemp("", "browser-test-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	plain, secure := serveSites()
	defer plain.Close()
	defer secure.Close()
	authority := filepath.Join(scratch, "authority.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o644); err != nil {
		return 0, err
	}
	flags := []string{"--isolations=" + *isolation, "--monitor=" + *monitor, "--allow-emulation", "--pool-min=-1", "--egress-ca=" + authority}
	for _, host := range []string{shop, cdn, tracker} {
		flags = append(flags, fmt.Sprintf("--egress-route=%s:80=%s", host, plain.Listener.Addr()), fmt.Sprintf("--egress-route=%s:443=%s", host, secure.Listener.Addr()))
	}
	if shared, err = stack.New(flags...); err != nil {
		return 0, err
	}
	if err = shared.Launch(); err == nil {
		err = prepare(context.Background())
	}
	if err != nil {
		return 0, errors.Join(err, errors.New(shared.Log()), shared.Close())
	}
	return m.Run(), shared.Close()
}

// prepare builds the template, approves the packs with the isolation under test, and makes the agent's key.
func prepare(ctx context.Context) error {
	if _, err := shared.Client.BuildTemplate(ctx, &v1.BuildTemplateRequest{Name: "browser"}, func(*glovebox.BuildEvent) {}); err != nil {
		return err
	}
	for pack, err := range shared.Tools.ListPacks(ctx, glovebox.PackFilter{}) {
		if err != nil {
			return err
		}
		if !slices.Contains([]string{"browser", "vision", "documents", "workspace", "files"}, pack.Family) {
			continue
		}
		terms := &glovebox.Terms{Isolation: *isolation}
		if pack.Name == "browser.screenshot_url" {
			terms.Hosts = []string{cdn}
		}
		if _, err := shared.Tools.Packs.ApprovePack(ctx, &toolsv1.ApprovePackRequest{Name: pack.Name, Digest: pack.Digest, Terms: terms}); err != nil {
			return err
		}
	}
	key, err := shared.Client.CreateKey(ctx, &v1.CreateKeyRequest{Role: "agent"})
	agentKey = key.GetKey()
	return err
}

type object = map[string]any

// answer is a call's result, with the fields of all the packs' outputs.
type answer struct {
	*glovebox.CallResult `json:"-"`
	// approved is set if the call stopped at the gate.
	approved bool

	URL, Title, Text, Format, From, Path, Workspace, Content string
	Status, Width, Height, Count                             int
	Truncated                                                bool
	Notes, Similar                                           []string
	Links                                                    []link
	Elements                                                 []element
	Denials                                                  []denial
	Words, Matches                                           []box
	Clicked                                                  box
	Metadata                                                 map[string]string
	Tables                                                   [][][]string
	Pages                                                    []struct{ Number, Offset, Chars int }
	PageCount                                                int `json:"page_count"`
	TotalChars                                               int `json:"total_chars"`
}

type (
	link    struct{ Text, URL string }
	denial  struct{ Host, Method, Path string }
	element struct {
		Tag, Text  string
		Attributes map[string]string
	}
	box struct {
		Text                string
		X, Y, Width, Height int
	}
)

// browsing holds the calls at once to what a machine can serve, since a page's time is measured on the clock.
var browsing = sync.OnceValue(func() chan struct{} {
	if *isolation == "microvm" {
		return make(chan struct{}, 1)
	}
	return make(chan struct{}, 3)
})

// impatient is for a call that must run out of time, though not before a small page has loaded.
func impatient() object {
	return object{"timeout_seconds": map[string]int{"process": 3, "gvisor": 10, "microvm": 60}[*isolation]}
}

// try calls a pack as the agent, in a task of the test's own, and approves the call if it waits.
func try(t *testing.T, pack string, arguments object) *answer {
	t.Helper()
	browsing() <- struct{}{}
	defer func() { <-browsing() }()
	if arguments["url"] != nil && arguments["timeout_seconds"] == nil {
		arguments = with(arguments, object{"timeout_seconds": 120})
	}
	got := new(answer)
	result, err := shared.ToolsFor(t, agentKey).Call(t.Context(), pack, arguments, glovebox.CallOptions{Task: taskOf(t, arguments), OnWaiting: func(id string) {
		_, err := shared.Client.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id})
		check(t, err)
		got.approved = true
	}})
	if result == nil {
		t.Fatalf("%s: %v", pack, err)
	}
	if got.CallResult = result; err == nil {
		check(t, json.Unmarshal([]byte(result.OutputJson), got))
	}
	return got
}

// taskOf leaves the task to a workspace, which has one.
func taskOf(t *testing.T, arguments object) string {
	if arguments["workspace"] != nil {
		return ""
	}
	return t.Name()
}

// call is [try] for a call that must succeed.
func call(t *testing.T, pack string, arguments object) *answer {
	t.Helper()
	got := try(t, pack, arguments)
	if got.Error != nil {
		t.Fatalf("%s: %v", pack, got.Error)
	}
	return got
}

// refusal is a call that must fail, with the code and a phrase of its error.
type refusal struct {
	arguments    object
	code, phrase string
}

func refusals(t *testing.T, pack string, cases map[string]refusal) {
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := try(t, pack, want.arguments)
			equal(t, "the code of "+got.Error.String(), got.Error.GetCode(), want.code)
			contains(t, got.Error.GetMessage()+fmt.Sprint(got.Error.GetProblems()), want.phrase)
		})
	}
}

func (a *answer) artifact(t *testing.T) []byte {
	t.Helper()
	if len(a.Artifacts) != 1 {
		t.Fatalf("artifacts: %v", a.Artifacts)
	}
	var content bytes.Buffer
	_, err := shared.Client.ReadArtifact(t.Context(), a.Artifacts[0].Id, &content)
	check(t, err)
	return content.Bytes()
}

func openWorkspace(t *testing.T) string {
	t.Helper()
	return call(t, "workspace.open", object{}).Workspace
}

func with(arguments, more object) object {
	all := maps.Clone(arguments)
	maps.Copy(all, more)
	return all
}

func file[Content string | []byte](content Content) object {
	return object{"base64": base64.StdEncoding.EncodeToString([]byte(content))}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.3000s\nwant %.3000s", what, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))
	}
}
