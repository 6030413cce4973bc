package tools

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// cli runs a command with the admin's key.
func (s *service) cli(args ...string) stack.Result {
	s.t.Helper()
	cmd := s.stack.Command(s.t, args...)
	cmd.Env = append(cmd.Env, "GLOVEBOX_KEY="+s.admin.Key)
	return stack.Run(s.t, cmd)
}

// exits checks a command's exit code, and some of what it printed.
func (s *service) exits(code int, line string, phrases ...string) {
	s.t.Helper()
	result := s.cli(strings.Fields(line)...)
	if result.Code != code {
		s.t.Fatalf("%s: %+v", line, result)
	}
	stack.Contains(s.t, result.Stdout+result.Stderr, phrases...)
}

func importedPacks(s *service) {
	dir := filepath.Join(s.t.TempDir(), "packs")
	command := "pack import ../../internal/pack/openapi/testdata/tickets.yaml --output " + dir
	s.exits(0, command, "createTicket", "POST /tickets/{id}/refund", "nothing was imported")
	s.exits(1, command+" --operation listTickets --operation upload", "upload: its body is \"multipart/form-data\"")
	s.exits(1, command+" --operation listTicket", `the nearest is "listTickets"`)
	s.exits(2, command+" --operation listTickets --risk createTicket=billing", "which no --operation chose")
	s.exits(2, command+" --all --risk billing", "OPERATION=RISK")
	if _, err := os.Stat(dir); err == nil {
		s.t.Fatal("a refused import wrote something")
	}

	command += " --all --risk createTicket=billing --secret token=desk"
	s.exits(0, command, "skipped 1 operation", "glovebox secret put desk --layer tools --host api.tickets.example")
	s.exits(1, command, "already exists; --force")
	s.exits(0, command+" --force")
	s.exits(0, "pack check "+dir, "tickets.create_ticket", "billing", "https://api.tickets.example")
	s.exits(0, "pack add --approve "+dir)
	s.store("desk", "api.tickets.example", "read")
	s.answer("GET /", 200, `[{"id": 1, "title": "Old"}]`)
	s.answer("POST /", 201, `{"id": 2, "title": "New", "priority": null}`)

	s.call("tickets.list_tickets", given{"project-id": "a b", "tag": []string{"x", "y"}}).has("body", []given{{"id": 1, "title": "Old"}})
	s.call("tickets.create_ticket", given{"project-id": "a", "title": "New", "parent": given{"title": ""}}).refuses("/parent/title")
	s.approved("tickets.create_ticket", given{"project-id": "a", "title": "New"}).has("status", 201)
	s.received("GET api.tickets.example/v1/projects/a%20b/tickets?tag=x&tag=y Bearer SECRET", `POST api.tickets.example/v1/projects/a/tickets Bearer SECRET {"title":"New"}`)
}

func newPacks(s *service) {
	dir := s.t.TempDir()
	program, request := filepath.Join(dir, "count"), filepath.Join(dir, "create")
	s.exits(0, "pack new words.count "+program)
	s.exits(1, "pack new words.count "+program, "already exists")
	s.exits(2, "pack new ../count", "is not a pack's name")
	s.exits(0, "pack new tickets.create "+request+" --url https://api.tickets.example/new")
	s.exits(0, "pack check "+dir, "no network", "POST https://api.tickets.example/new")
	s.exits(0, "pack check "+filepath.Join(program, "pack.yaml"), "words.count")
	s.exits(0, "pack add --approve --isolation process "+program)
	s.exits(0, "pack add --approve "+request)
	s.store("tickets", "api.tickets.example", "write")
	s.answer("/new", 201, `{}`)
	s.call("words.count", given{"text": "één twee"}).has("words", 2)
	s.call("words.count", given{"text": " "}).fails("invalid_arguments", "no words")
	s.approved("tickets.create", given{"title": "a"}).has("status", 201)
	s.received(`POST api.tickets.example/new Bearer SECRET {"title":"a"}`)

	// The check also reads the policy as the sandbox layer will, and finds its lines.
	stack.Check(s.t, os.WriteFile(filepath.Join(dir, "family.yaml"), []byte("policy:\n  files:\n    deny:\n      - /etc/passwd\n      - etc/shadow\n"), 0o600))
	s.exits(1, "pack check "+program, "family.yaml: line 5: policy.files.deny: ")
	s.exits(1, "pack check --json "+request, `"valid": false`, `create/pack.yaml"`, "is not among the `hosts`")
	// One faulty pack does not hide the next.
	stack.Check(s.t, os.Symlink("pack.yaml", filepath.Join(program, "link")))
	s.exits(1, "pack check "+dir, filepath.Join(request, "pack.yaml")+": line ", program+`: "count/link" is a link`)
}
