package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
	"github.com/glovebox-dev/glovebox/services/tools/packs"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var must = stack.Check

// recorder stands for the API's log, so that a test can have it fail.
type recorder struct {
	gloveboxv1connect.UnimplementedCallServiceHandler
	down atomic.Bool
}

func (r *recorder) RecordToolChange(context.Context, *v1.RecordToolChangeRequest) (*v1.RecordToolChangeResponse, error) {
	if r.down.Load() {
		return nil, connect.NewError(connect.CodeUnavailable, errors.New("the log is down"))
	}
	return &v1.RecordToolChangeResponse{}, nil
}

// rig is a real database that several registries share.
type rig struct {
	db        *store.Store
	superuser *pgx.Conn
	log       recorder
	api       *glovebox.Client
}

func newRig(t *testing.T) *rig {
	dir, err := os.MkdirTemp("", "pg") // A test's own folder is too long for a socket's path.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	cluster, err := postgres.Start(t.Context(), postgres.Config{DataDir: dir + "/data", SocketDir: dir + "/s"})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	url, err := cluster.Database(t.Context(), "tools")
	must(t, err)
	r := &rig{}
	r.db, err = store.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(r.db.Close)
	r.superuser, err = pgx.Connect(t.Context(), "postgres://cluster_owner@/postgres?sslmode=disable&host="+dir+"/s")
	must(t, err)
	t.Cleanup(func() { must(t, r.superuser.Close(context.Background())) })
	_, handler := gloveboxv1connect.NewCallServiceHandler(&r.log)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r.api, err = glovebox.New(glovebox.Options{URL: server.URL, Key: "key"})
	must(t, err)
	return r
}

func (r *rig) admin(tenant string) *call.Caller {
	return &call.Caller{Caller: &v1.Caller{Tenant: tenant, KeyId: "key_1", Role: "admin", Administers: true}, API: r.api}
}

func manifest(name, version string) []byte {
	return fmt.Appendf(nil, "{name: %s, version: %s, family: test, description: A test., risk: read, input: {type: object}, output: {type: object}, run: {command: [date]}}", name, version)
}

func files(name, version string) pack.Files {
	return pack.Files{pack.ManifestFile: manifest(name, version)}
}

// release is a replica of a Glovebox whose built-in packs have these names and one version.
func (r *rig) release(t *testing.T, version string, names ...string) *Registry {
	builtIn := fstest.MapFS{}
	for _, name := range names {
		builtIn["test/"+name+"/pack.yaml"] = &fstest.MapFile{Data: manifest(name, version)}
	}
	replica, err := New(r.db, builtIn)
	must(t, err)
	return replica
}

// listening runs a replica, and returns the changes that it hears of once it listens.
func listening(t *testing.T, replica *Registry) <-chan string {
	heard := make(chan string, 100)
	t.Cleanup(replica.Watch(func(tenant string) { heard <- tenant }))
	var running sync.WaitGroup
	running.Go(func() { replica.Run(t.Context()) })
	t.Cleanup(running.Wait)
	hears(t, heard, "")
	return heard
}

func hears(t *testing.T, heard <-chan string, want string) {
	t.Helper()
	select {
	case got := <-heard:
		if got != want {
			t.Fatalf("heard of %q, want %q", got, want)
		}
	case <-time.After(stack.Patience):
		t.Fatalf("did not hear of %q", want)
	}
}

func offers(t *testing.T, replica *Registry, caller *call.Caller, want string) {
	t.Helper()
	approved, err := replica.List(t.Context(), caller)
	must(t, err)
	var got []string
	for _, p := range approved {
		got = append(got, p.Name+"@"+p.Version)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("it offers %q, want %q", got, want)
	}
}

func TestRegistry(t *testing.T) {
	r := newRig(t)
	done := func(_ *Entry, err error) {
		t.Helper()
		if err != nil {
			t.Error(err)
		}
	}
	approval := func(name string) *toolsv1.ApprovePackRequest { return &toolsv1.ApprovePackRequest{Name: name} }

	t.Run("the first tenant's packs follow upgrades until an admin decides", func(t *testing.T) {
		ctx, admin, old := t.Context(), r.admin("default"), r.release(t, "1.0.0", "a.left", "a.pinned", "a.revoked", "a.removed")
		offers(t, old, admin, "a.left@1.0.0 a.pinned@1.0.0 a.removed@1.0.0 a.revoked@1.0.0")
		offers(t, old, r.admin("later"), "")
		done(old.Approve(ctx, admin, approval("a.pinned")))
		done(old.Approve(ctx, admin, approval("a.removed")))
		done(old.Revoke(ctx, admin, "a.revoked"))
		done(old.Add(ctx, admin, files("a.own", "0.1.0")))

		upgraded := r.release(t, "2.0.0", "a.left", "a.pinned", "a.revoked", "a.new", "a.own")
		offers(t, upgraded, admin, "a.left@2.0.0 a.new@2.0.0 a.pinned@1.0.0")
		if e, err := upgraded.Get(ctx, "default", "a.pinned"); err != nil || e.State() != "changed" {
			t.Errorf("the pinned pack is %+v, %v", e, err)
		}
		done(upgraded.Approve(ctx, admin, approval("a.pinned")))
		done(upgraded.Approve(ctx, admin, approval("a.own")))
		done(upgraded.Add(ctx, admin, files("a.removed", "0.1.0")))
		offers(t, upgraded, admin, "a.left@2.0.0 a.new@2.0.0 a.own@0.1.0 a.pinned@2.0.0")
	})

	t.Run("a change that is not recorded is not made", func(t *testing.T) {
		ctx, admin, replica := t.Context(), r.admin("unrecorded"), r.release(t, "1.0.0", "a.built")
		done(replica.Add(ctx, admin, files("a.own", "1.0.0")))
		done(replica.Approve(ctx, admin, approval("a.own")))
		r.log.down.Store(true)
		defer r.log.down.Store(false)
		_, addErr := replica.Add(ctx, admin, files("a.other", "1.0.0"))
		_, approveErr := replica.Approve(ctx, admin, approval("a.built"))
		_, revokeErr := replica.Revoke(ctx, admin, "a.own")
		for _, err := range []error{addErr, approveErr, revokeErr, replica.Delete(ctx, admin, "a.own")} {
			stack.Refused(t, err, connect.CodeUnavailable, "the log is down")
		}
		offers(t, replica, admin, "a.own@1.0.0")
		if all, err := replica.All(ctx, "unrecorded"); err != nil || len(all) != 2 {
			t.Errorf("it has %d packs, %v", len(all), err)
		}
	})

	t.Run("of rivals for one tool's name, one is added", func(t *testing.T) {
		var added atomic.Int32
		var racers sync.WaitGroup
		for _, name := range []string{"a.b.c", "a_b.c", "a.b_c"} {
			replica := r.release(t, "1.0.0")
			racers.Go(func() {
				if _, err := replica.Add(t.Context(), r.admin("racing"), files(name, "1.0.0")); err == nil {
					added.Add(1)
				} else {
					stack.Refused(t, err, connect.CodeAlreadyExists, "a_b_c")
				}
			})
		}
		if racers.Wait(); added.Load() != 1 {
			t.Errorf("%d were added", added.Load())
		}
	})

	t.Run("files that are not the approved ones are not called", func(t *testing.T) {
		admin, replica := r.admin("altered"), r.release(t, "1.0.0")
		done(replica.Add(t.Context(), admin, files("a.own", "1.0.0")))
		done(replica.Approve(t.Context(), admin, approval("a.own")))
		done(replica.Add(t.Context(), admin, files("a.own", "2.0.0")))
		config := r.superuser.Config()
		config.Database = "tools"
		conn, err := pgx.ConnectConfig(t.Context(), config)
		must(t, err)
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), "UPDATE packs SET approved_files = newest_files WHERE tenant = 'altered'")
		must(t, err)
		offers(t, r.release(t, "1.0.0"), admin, "")
	})

	t.Run("a replica hears of a change, and believes no cache while it cannot", func(t *testing.T) {
		ctx, admin := t.Context(), r.admin("cached")
		changer, reader := r.release(t, "1.0.0", "a.built"), r.release(t, "1.0.0", "a.built")
		heard := listening(t, reader)
		offers(t, reader, admin, "")
		done(changer.Approve(ctx, admin, approval("a.built")))
		hears(t, heard, "cached")
		offers(t, reader, admin, "a.built@1.0.0")
		if _, _, _, current := reader.cache.look("cached"); !current {
			t.Error("nothing is cached")
		}

		sql := func(statement string) {
			_, err := r.superuser.Exec(ctx, statement)
			must(t, err)
		}
		sql("ALTER ROLE tools NOLOGIN") // The pool keeps its connections.
		sql("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE query = 'LISTEN packs'")
		done(changer.Revoke(ctx, admin, "a.built"))
		stack.Eventually(t, func() error {
			if _, err := reader.Find(ctx, admin, "a.built"); err == nil || call.Explain(err).Code != call.NotFound {
				return fmt.Errorf("the revoked pack: %w", err)
			}
			return nil
		})
		sql("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = 'tools'")
		if _, err := reader.List(ctx, admin); err == nil || call.Explain(err).Code != call.Unavailable {
			t.Errorf("without a database: %v", err)
		}
		sql("ALTER ROLE tools LOGIN")
		hears(t, heard, "")
	})
}

func TestATenantsPacksAreBounded(t *testing.T) {
	sized := func(name string, bytes int) *pack.Pack {
		return &pack.Pack{Manifest: pack.Manifest{Name: name}, Files: pack.Files{"": make([]byte, bytes)}}
	}
	for _, c := range []struct{ count, bytes int }{{maxAddedPacks, 1}, {8, maxAddedBytes / 8}} {
		full := shelf{}
		for i := range c.count {
			p := sized(fmt.Sprint("a.p", i), c.bytes)
			must(t, full.checkRoom(p))
			full[pack.ToolName(p.Name)] = &Entry{Name: p.Name, Newest: Version{Pack: p}}
		}
		must(t, full.checkRoom(sized("a.p0", c.bytes)))
		stack.Refused(t, full.checkRoom(sized("a.more", 1)), connect.CodeResourceExhausted, "at most 500 packs, with 32 MiB")
	}
}

func TestEveryBuiltInPackLoads(t *testing.T) {
	r, err := New(nil, packs.FS)
	must(t, err)
	for tool, starts := range map[string]bool{"python_run": true, "git_push": true, "browser_pdf": true, "http_request": false} {
		if p := r.builtIn[tool]; p == nil || needsNoTerms(p) != starts {
			t.Errorf("%s is missing, or whether the first tenant starts with it is not %v", tool, starts)
		}
	}
}
