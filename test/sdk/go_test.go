package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// goRunnerEnv makes the test binary the Go SDK's runner. A process of its own may change its environment.
const goRunnerEnv = "SDK_SCENARIO_RUNNER"

var errAbandoned = errors.New("abandoned")

type fields = map[string]any

// arguments are those of any operation, by their names without underscores.
type arguments struct {
	URL, Key, Isolation, Policy, TaskID, SnapshotID, IdempotencyKey, OnWaiting, OnOutput string
	Sandbox, Process, Stream, Kernel, ID, Name, State, Label, Language, Code             string
	Cwd, User, Stdin, Signal, Text, Until, Path, Destination, Local                      string
	RetryFor, TTL, Timeout                                                               seconds
	MemoryMiB, SizeMiB, Rows, Columns                                                    uint32
	Check, Hex, OpenStdin, Recursive                                                     bool
	Env, Metadata                                                                        map[string]string

	Command      any
	Terminal     *glovebox.TerminalSize
	StdoutOffset *uint64
	Mode         os.FileMode
	MaxBytes     int64
	Port         int
	Volumes      []*gloveboxv1.VolumeMount
	Inputs       []struct {
		Name, Text, Label string
		InputID           string `json:"input_id"`
	}
}

type seconds float64

func (s seconds) duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

func serveGoRunner() error {
	g := &goRunner{processes: map[string]*followed{}, streams: map[string]pulled{}}
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		plain, a := fields{}, arguments{}
		for name, value := range r.Args {
			plain[strings.ReplaceAll(name, "_", "")] = value
		}
		encoded, err := json.Marshal(plain)
		if err := errors.Join(err, json.Unmarshal(encoded, &a)); err != nil {
			return err
		}
		result, err := g.perform(glovebox.WithIdempotencyKey(context.Background(), a.IdempotencyKey), r.Op, a)
		if err != nil {
			err = replies.Encode(reply{Error: describe(err)})
		} else {
			err = replies.Encode(reply{Result: fieldsOf(result)})
		}
		if err != nil {
			return err
		}
	}
}

func describe(err error) fields {
	code := connect.CodeOf(err).String()
	said := fields{"code": code, "message": err.Error()}
	class := ""
	for word := range strings.SplitSeq(code, "_") {
		class += strings.ToUpper(word[:1]) + word[1:]
	}
	if denied, ok := errors.AsType[*glovebox.DeniedError](err); ok {
		class, said["approval_id"], said["reason"] = "Denied", denied.ApprovalID, denied.Reason
	} else if failed, ok := errors.AsType[*glovebox.CommandError](err); ok {
		class, said["exit_code"] = "Command", failed.Run.GetExitCode()
	} else if errors.Is(err, glovebox.ErrNoInstance) {
		class = "NoInstance"
	}
	if said["type"] = class + "Error"; errors.Is(err, errAbandoned) {
		said["type"] = "Abandoned"
	}
	return said
}

func fieldsOf(result any) fields {
	all, ok := result.(fields)
	if !ok {
		all = fields{}
	}
	if message, ok := result.(proto.Message); ok {
		encoded, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
		if err := errors.Join(err, json.Unmarshal(encoded, &all)); err != nil {
			panic(err)
		}
	}
	return all
}

func itemsOf[Item any](list iter.Seq2[Item, error]) (any, error) {
	items := []any{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		items = append(items, fieldsOf(item))
	}
	return fields{"items": items}, nil
}

func init() {
	if os.Getenv(goRunnerEnv) != "" {
		if err := serveGoRunner(); err != nil {
			fmt.Fprintln(os.Stderr, err)
		}
		os.Exit(0)
	}
	runners["go"] = func(t *testing.T) runner {
		cmd := exec.Command(os.Args[0])
		cmd.Env = []string{goRunnerEnv + "=1"}
		return startRunner(t, cmd)
	}
}
