package up

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestADataFolderWithoutAToolLayerGetsOneAndKeepsIt(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, "--pool-min=-1")
	conn, err := pgx.Connect(t.Context(), "postgres://cluster_owner@/postgres?sslmode=disable&host="+s.RunPath("db"))
	must(t, err)
	for _, statement := range []string{"DROP DATABASE tools WITH (FORCE)", "DROP ROLE tools"} {
		_, err := conn.Exec(t.Context(), statement)
		must(t, err)
	}
	must(t, conn.Close(t.Context()))
	s.Stop(t)
	must(t, os.Remove(s.DataPath("tools-secret.key")))
	// The port that it had is taken meanwhile.
	taken, err := net.Listen("tcp", strings.TrimPrefix(s.ToolsURL, "http://"))
	must(t, err)
	defer taken.Close()

	s.Restart(t)
	url := s.ToolsURL
	stack.Contains(t, succeeds(t, s.CLI(t, "status")), url, "tools ")
	succeeds(t, s.CLI(t, "pack", "revoke", "shell.run"))
	succeeds(t, s.CLI(t, "pack", "approve", "python.run", "--isolation", "process"))
	_, err = s.Tools.Connectors.PutCredential(t.Context(), &toolsv1.PutCredentialRequest{Name: "tickets", Value: rand.Text(), Hosts: []string{"a.example"}})
	must(t, err)

	s.Restart(t)
	if s.ToolsURL != url {
		t.Errorf("the tool layer moved from %s to %s", url, s.ToolsURL)
	}
	stack.Contains(t, succeeds(t, s.CLI(t, "pack", "call", "python.run", "--args", `{"code": "print(6*7)"}`)), `"42\n"`)
	fails(t, s.CLI(t, "pack", "call", "shell.run"), "not_found")
	succeeds(t, s.CLI(t, "secret", "get", "tickets", "--layer", "tools"))
	if strings.Contains(s.Log(), "the secret key is not the one") {
		t.Error("the tool layer's key changed")
	}
}

func TestTheToolLayerRunsAlone(t *testing.T) {
	t.Parallel()
	l, token := stack.StartHostless(t), rand.Text()
	l.Services["api"].Stop(t)
	l.Services["api"].Start(t, fmt.Sprintf("--tools-token-sha256=%x", sha256.Sum256([]byte(token))))
	replica := func(token string) *glovebox.Tools {
		env := []string{"GLOVEBOX_DATABASE_URL=" + l.Database(t, "tools"), "GLOVEBOX_TOOLS_TOKEN=" + token}
		l.ToolsURL = "http://" + l.Serve(t, env, "tools", "--listen", "127.0.0.1:0", "--api-url", "http://"+l.Services["api"].Address).Address
		return l.ToolsFor(t, l.Key)
	}
	first, second, mistaken := replica(token), replica(token), replica(rand.Text())
	isApproved := func(tools *glovebox.Tools) bool {
		p, err := tools.Packs.GetPack(t.Context(), &toolsv1.GetPackRequest{Name: "python.run"})
		must(t, err)
		return p.State == "approved"
	}
	if !isApproved(second) {
		t.Error("the first tenant lacks python.run")
	}
	_, err := first.Packs.RevokePack(t.Context(), &toolsv1.RevokePackRequest{Name: "python.run"})
	must(t, err)
	eventually(t, "the other replica has the change", func() bool { return !isApproved(second) })

	_, err = first.Connectors.PutCredential(t.Context(), &toolsv1.PutCredentialRequest{Name: "tickets", Value: rand.Text(), Hosts: []string{"a.example"}})
	stack.Refused(t, err, connect.CodeFailedPrecondition, "no secret store")
	_, err = mistaken.Packs.ListPacks(t.Context(), &toolsv1.ListPacksRequest{})
	stack.Refused(t, err, connect.CodeUnavailable, "cannot use the API")
}
