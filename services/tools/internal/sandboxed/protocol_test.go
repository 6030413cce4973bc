package sandboxed

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

func TestEachEndingHasItsCodeAndEffect(t *testing.T) {
	stated := func(code string) string { return `{"error": {"code": "` + code + `", "message": "no"}}` }
	for _, c := range []struct {
		ending string
		status int32
		stdout string
		code   call.Code
		effect call.Effect
	}{
		{"exited", 1, stated("not_found"), call.NotFound, call.Done},
		{"exited", 1, stated("approval_pending"), call.Failed, call.Done},
		{"exited", 2, stated("not_found"), call.Failed, ""},
		{"exited", 1, "Traceback", call.Failed, ""},
		{"timeout", 124, "{}", call.Timeout, ""},
		{"out_of_memory", 137, "", call.Limit, ""},
		{"lost", 125, "", call.Unavailable, ""},
		{"blocked_syscall", 159, "", call.Failed, ""},
		{"exited", 0, "", call.InvalidOutput, call.Done},
		{"exited", 0, "[]", call.InvalidOutput, call.Done},
		{"exited", 0, "{} {}", call.InvalidOutput, call.Done},
		{"exited", 0, `{"a": 1, "a": 2}`, call.InvalidOutput, call.Done},
		{"exited", 0, `{"_media": {}}`, call.InvalidOutput, call.Done},
		{"exited", 0, `{"_media": [{"media_type": "image/png", "data": "%"}]}`, call.InvalidOutput, call.Done},
		{"exited", 0, `{"_media": [{"media_type": "png", "data": "YQ=="}]}`, call.InvalidOutput, call.Done},
	} {
		_, err := readReply(&glovebox.Run{Ending: c.ending, ExitCode: c.status}, []byte(c.stdout), "")
		if err == nil || err.Code != c.code || err.Effect != c.effect {
			t.Errorf("%+v: got %#v", c, err)
		}
	}
}

func TestATemplateThatIsBeingBuiltIsUnavailable(t *testing.T) {
	for message, want := range map[string]call.Code{
		"template data: the host is building it, which takes a few minutes, once": call.Unavailable,
		"template data: its build failed":                                         call.Failed,
	} {
		refusal := connect.NewWireError(connect.CodeFailedPrecondition, errors.New(message))
		if got := call.Explain(notStarted(callOf(pack.Manifest{}, nil, nil), refusal)); got.Code != want || got.Effect != call.None || !strings.Contains(got.Message, message) {
			t.Errorf("got %#v, want %s", got, want)
		}
	}
}

func TestAFileThatALabelKeepsIsWithheld(t *testing.T) {
	id := ids.Artifact.New()
	message := "task t is labelled pii, which this key is not cleared for; see " + id
	got := fileFailure(connect.NewWireError(connect.CodePermissionDenied, errors.New(message)))
	if got.Code != call.Withheld || len(got.Artifacts) != 1 || got.Artifacts[0].Id != id {
		t.Errorf("got %#v", got)
	}
}

func TestProgressIsFoundWhereverAStreamIsCut(t *testing.T) {
	stderr := "one\n" + `::progress {"done": 1, "total": 2, "message": "é"}` + "\n::progress no\n" + `::progress {"done": 2}`
	for size := 1; size <= len(stderr); size++ {
		var news []call.Progress
		log := &logStream{progress: func(p call.Progress) { news = append(news, p) }}
		for piece := range slices.Chunk([]byte(stderr), size) {
			_, _ = log.Write(piece)
		}
		if kept := log.end(); kept != "one\n::progress no" || fmt.Sprint(news) != "[{1 2 é} {2 0 }]" {
			t.Fatalf("in pieces of %d: kept %q, and reported %v", size, kept, news)
		}
	}
}

func TestAGitArgumentIsOnlyAName(t *testing.T) {
	check := func(name string, value any) error {
		return checkGitArguments(callOf(pack.Manifest{}, nil, object{name: value}))
	}
	for _, hostile := range []string{
		"", "-f", "--output=/tmp/x", "+main", ":main", "main:other", "a..b", "a b", "a\n", "*", "refs/heads/*", "$(id)", "a;b", "@{u}", "HEAD@{1}", "HEAD:file", ":/text", "^main", "a/", "a//b", "a/.b",
	} {
		for _, name := range []string{"branch", "revision", "from", "to"} {
			if check(name, hostile) == nil {
				t.Errorf("%s takes %q", name, hostile)
			}
		}
	}
	for _, c := range []struct {
		name  string
		value any
		taken bool
	}{
		{"branch", "fix/login-2.0", true}, {"branch", "größe", true}, {"branch", "HEAD", false}, {"branch", "refs/tags/v1", false},
		{"branch", "main~1", false}, {"branch", "a.lock/b", false}, {"revision", "origin/main~2^", true},
		{"paths", []any{"-f", ":(top)a", "a/../b"}, true}, {"paths", []any{"../a"}, false}, {"paths", []any{"/etc"}, false}, {"message", "a\x00", false},
	} {
		if err := check(c.name, c.value); (err == nil) != c.taken {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
