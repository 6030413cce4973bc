package previews

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestWhatEndsAPreviewCutsItsConnections(t *testing.T) {
	t.Parallel()
	const marker = "marker7f3a"
	for name, c := range map[string]struct {
		end    func(site) error
		status int
		says   string
		// forward is how a forwarded connection ends, if it does.
		forward connect.Code
	}{
		"deletion":                    {func(s site) error { return s.client.DeletePreview(s.ctx, s.Id) }, 401, "no longer exists", 0},
		"deletion at another replica": {deleteRow, 401, "no longer exists", 0},
		"expiry":                      {nil, 401, "has expired", 0},
		"revocation": {func(s site) error {
			return stack.ErrOf(s.admin.Keys.RevokeKey(s.ctx, &v1.RevokeKeyRequest{Id: s.key.Id}))
		}, 401, "was revoked", connect.CodeUnauthenticated},
		"kill":  {func(s site) error { return stack.ErrOf(s.sandbox.Kill(s.ctx)) }, 409, "has ended (killed)", anyCode},
		"pause": {func(s site) error { return stack.ErrOf(s.sandbox.Pause(s.ctx)) }, 409, "is paused", connect.CodeFailedPrecondition},
		"label": {func(s site) error { s.next(marker, "confidential"); return nil }, 403, "labelled confidential", connect.CodePermissionDenied},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			forwarded := stack.Must(s.sandbox.Dial(s.ctx, port))(t)
			defer forwarded.Close()
			stack.Must(io.WriteString(forwarded, "GET /events HTTP/1.1\r\nHost: localhost:5173\r\n\r\n"))(t)
			stack.Check(t, forwarded.SetDeadline(time.Now().Add(stack.Patience)))
			if c.end == nil {
				s = s.another(glovebox.PreviewOptions{TTL: 4 * time.Second})
			}
			socket, events := stack.Must(s.socket("", s.token()))(t), s.events()
			wantEcho(t, socket)
			if c.end != nil {
				stack.Check(t, c.end(s))
			}
			if rest, err := io.ReadAll(events); len(rest) > 0 || !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("the stream ended with %q and %v", rest, err)
			}
			if _, err := io.ReadAll(socket); errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the WebSocket stays open")
			}
			stack.Eventually(t, func() error {
				// The host may tell of an end before the database does.
				if got := s.get("/"); got.status != c.status || !strings.Contains(got.body, c.says) {
					return fmt.Errorf("got %d %s", got.status, got.body)
				}
				return nil
			})
			if c.forward == 0 {
				return
			}
			rest, err := io.ReadAll(forwarded)
			if _, told := errors.AsType[*connect.Error](err); strings.Contains(string(rest), marker) || c.forward != anyCode && (!told || connect.CodeOf(err) != c.forward) {
				t.Errorf("the forward ended with %q and %v", rest, err)
			}
			if errors.Is(err, os.ErrDeadlineExceeded) {
				t.Error("the forward stays open")
			}
		})
	}
}

// deleteRow is all that a replica can count on to learn of another's deletion.
func deleteRow(s site) error {
	conn, err := pgx.Connect(s.ctx, "postgres://cluster_owner@/api?sslmode=disable&host="+stack.Shared(s.t).RunPath("db"))
	if err != nil {
		return err
	}
	return errors.Join(stack.ErrOf(conn.Exec(s.ctx, "DELETE FROM previews WHERE id = $1", s.Id)), conn.Close(s.ctx))
}

// anyCode is for a server that is killed, whose kernel may end its connections in good order first.
const anyCode = connect.CodeUnknown

func TestALabelKeepsPortsFromAKeyThatIsNotCleared(t *testing.T) {
	s := newSite(t)
	s.next("marker", "confidential")
	for _, err := range []error{
		stack.ErrOf(s.sandbox.Ports(s.ctx)), stack.ErrOf(s.sandbox.Dial(s.ctx, port)), stack.ErrOf(s.sandbox.Dial(s.ctx, 81)),
		stack.ErrOf(s.sandbox.Samples(s.ctx, time.Time{})), stack.ErrOf(s.sandbox.Preview(s.ctx, port, glovebox.PreviewOptions{})),
	} {
		stack.Refused(t, err, connect.CodePermissionDenied, "labelled confidential")
	}
	s.sandbox = s.admin.Sandbox(s.sandbox.ID)
	s.another(glovebox.PreviewOptions{}).get("/events").want(t, http.StatusOK, "marker")
}

func TestARequestWakesAnIdleSandboxAndASampleDoesNot(t *testing.T) {
	s := newSiteWith(t, glovebox.SandboxOptions{IdlePause: time.Second})
	s.get("/").want(t, http.StatusOK)
	paused := func() error {
		stack.Must(s.sandbox.Samples(s.ctx, time.Time{}))(t)
		if state := stack.Must(s.sandbox.Info(s.ctx))(t).State; state != "paused" {
			time.Sleep(100 * time.Millisecond)
			return errors.New(state)
		}
		return nil
	}
	stack.Eventually(t, paused)
	stack.Check(t, paused())
	s.get("/").want(t, http.StatusOK)
}

func TestPreviewsAreKeptWithinBounds(t *testing.T) {
	s := newSite(t)
	ctx := glovebox.WithIdempotencyKey(s.ctx, "once")
	var repeats [2]site
	for i := range repeats {
		repeats[i] = s
		repeats[i].Preview = stack.Must(s.sandbox.Preview(ctx, port, glovebox.PreviewOptions{}))(t)
	}
	stack.Equal(t, "a repeat's preview", repeats[1].Id+repeats[1].Origin, repeats[0].Id+repeats[0].Origin)
	for _, repeat := range repeats {
		repeat.get("/").want(t, http.StatusOK)
	}
	listed := stack.All(t, s.sandbox.Previews(s.ctx))
	stack.Equal(t, "the list", fmt.Sprint(len(listed), listed[0].Id, listed[0].Token, listed[0].Url), fmt.Sprint(2, repeats[0].Id, "", ""))

	stranger := stack.Shared(t).NewTenant(t).Client
	colleague := stack.Shared(t).ClientFor(t, stack.Must(s.admin.CreateKey(s.ctx, &v1.CreateKeyRequest{Role: "runner"}))(t).GetKey())
	for client, code := range map[*glovebox.Client]connect.Code{stranger: connect.CodeNotFound, colleague: connect.CodePermissionDenied} {
		theirs := client.Sandbox(s.sandbox.ID)
		for _, err := range []error{
			client.DeletePreview(s.ctx, s.Id), stack.ErrOf(theirs.Preview(s.ctx, port, glovebox.PreviewOptions{})), stack.ErrOf(theirs.Dial(s.ctx, port)), stack.ErrOf(theirs.Ports(s.ctx)),
		} {
			stack.Refused(t, err, code)
		}
	}

	stack.Check(t, s.client.DeletePreview(s.ctx, repeats[0].Id))
	repeats[1].get("/").want(t, http.StatusUnauthorized)
	stack.Refused(t, stack.ErrOf(s.sandbox.Preview(ctx, port, glovebox.PreviewOptions{})), connect.CodeAlreadyExists, "was deleted")
	for range 99 {
		s.another(glovebox.PreviewOptions{})
	}
	stack.Refused(t, stack.ErrOf(s.sandbox.Preview(s.ctx, port, glovebox.PreviewOptions{})), connect.CodeResourceExhausted, "at most 100 previews")
}

func TestTheLogHasPreviewsAndNoFlood(t *testing.T) {
	s := newSite(t)
	for range 20 {
		s.get("/garbage") // Each needs a new connection.
		s.do(http.MethodPost, s.Origin, header{"Cookie": "glovebox-preview=" + s.Token, "Origin": "null"}, "")
	}
	stack.Check(t, s.client.DeletePreview(s.ctx, s.Id))
	stack.Eventually(t, func() error {
		var types []string
		for _, entry := range stack.All(t, s.admin.ListEntries(s.ctx, glovebox.EntryFilter{SandboxID: s.sandbox.ID})) {
			if strings.Contains(entry.String(), "gbp_") {
				t.Fatalf("an entry has the token: %v", entry)
			}
			if entry.Details["preview"] == s.Id {
				types = append(types, entry.Type)
			}
		}
		slices.Sort(types)
		if len(types) > 15 || strings.Join(slices.Compact(slices.Clone(types)), " ") != "port.connected preview.created preview.deleted preview.refused" {
			return fmt.Errorf("the log has %q", types)
		}
		return nil
	})
}

func TestVisitorsCannotUseUpTheTenantsCalls(t *testing.T) {
	s := newSite(t)
	stack.Must(stack.Shared(t).Client.Tenants.UpdateTenant(s.ctx, &v1.UpdateTenantRequest{
		Name: s.admin.Name, Settings: &v1.TenantSettings{RequestsPerSecond: new(uint32(1))},
	}))(t)
	got := s.get("/")
	for got.status == http.StatusOK {
		got = s.get("/")
	}
	got.want(t, http.StatusTooManyRequests, "requests_per_second of 1")
	stack.Check(t, s.client.DeletePreview(s.ctx, s.Id))
}

func TestASandboxTakesSoManyConnections(t *testing.T) {
	s := newSite(t)
	s.deafServer()
	var conns []net.Conn
	for range 512 {
		conn := stack.Must(s.sandbox.Dial(s.ctx, 81))(t)
		defer conn.Close()
		conns = append(conns, conn)
	}
	stack.Refused(t, stack.ErrOf(s.sandbox.Dial(s.ctx, port)), connect.CodeResourceExhausted, "at most 512 open connections")
	s.get("/").want(t, http.StatusTooManyRequests, "at most 512")
	stack.Equal(t, "a command meanwhile", s.requests(), "")
	stack.Check(t, conns[0].Close())
	stack.Eventually(t, func() error {
		if got := s.get("/"); got.status != http.StatusOK {
			return errors.New(got.body)
		}
		return nil
	})
}
