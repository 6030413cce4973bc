package tools

import (
	"bytes"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	publicRepository  = "https://git.example/public/app.git"
	privateRepository = "https://git.example/private/app.git"
)

// serveGit serves one repository with two commits at both URLs, and returns a way to run git on it.
func serveGit(d *desk, site *routedSite) (onServer func(...string) string) {
	git, err := exec.LookPath("git")
	if err != nil {
		d.t.Fatal("git is missing; run `apt-get install git`")
	}
	root, tree := d.t.TempDir(), d.t.TempDir()
	onServer = func(args ...string) string {
		d.t.Helper()
		cmd := exec.Command(git, append([]string{"--git-dir", root + "/app.git", "-c", "user.name=Ann", "-c", "user.email=ann@shop.example"}, args...)...)
		output, err := cmd.CombinedOutput()
		if err != nil {
			d.t.Fatalf("git %q: %v: %s", args, err, output)
		}
		return strings.TrimSpace(string(output))
	}
	onServer("init", "--bare", "-b", "main")
	for _, content := range []string{"one", "two"} {
		stack.Check(d.t, os.WriteFile(filepath.Join(tree, "a.txt"), []byte(content+"\n"), 0o755))
		onServer("--work-tree", tree, "add", "-A")
		onServer("--work-tree", tree, "commit", "-m", "Say "+content)
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=agent"}}
	site.HandleFunc("/{access}/{rest...}", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // CGI takes no chunks.
		switch access := r.PathValue("access"); {
		case access == "private" && r.Header.Get("Authorization") != "Bearer "+siteSecret:
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			w.WriteHeader(http.StatusUnauthorized)
		case access == "moved":
			http.Redirect(w, r, "/public/"+r.PathValue("rest")+"?"+r.URL.RawQuery, http.StatusFound)
		case access == "frozen" && r.Method == http.MethodPost:
			w.WriteHeader(http.StatusForbidden)
		case access == "cut" && r.Method == http.MethodPost:
			panic(http.ErrAbortHandler)
		default:
			r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
			http.StripPrefix("/"+access, backend).ServeHTTP(w, r)
		}
	})
	for _, name := range []string{"clone", "status", "diff", "log", "commit", "push"} {
		stack.ApprovePack(d.t, d.admin.Tools, "git."+name, nil)
	}
	return onServer
}

// change commits a new file, and returns the commit.
func (d *desk) change(script string) string {
	d.t.Helper()
	d.sh("cd app; " + script)
	return d.call("git.commit", given{"message": "Change"}).ok().text("commit")
}

// approved makes a call that must wait, approves it, and makes it again.
func (d *desk) approved(pack string, arguments given) outcome {
	d.t.Helper()
	_, err := d.admin.Approvals.Approve(d.t.Context(), &v1.ApproveRequest{Id: d.call(pack, arguments).fails("approval_pending").ApprovalId})
	stack.Check(d.t, err)
	return d.call(pack, arguments)
}

func gitClonesAndCommits(d *desk, site *routedSite) {
	onServer, w := serveGit(d, site), d.open(nil)
	w.call("git.status", nil).fails("not_found", "git.clone")
	w.call("git.clone", given{"url": privateRepository}).fails("failed", "needs a login")
	w.call("git.clone", given{"url": "https://git.example/public/none.git"}).fails("not_found")
	w.call("git.clone", given{"url": "https://git.example/moved/app.git"}).fails("failed", "Egress denied GET git.example:443/public/app.git/info/refs")
	w.call("git.clone", given{"url": "http://git.example:8080/public/app.git"}).has("repository", "app", "branch", "main", "commit", onServer("rev-parse", "main"))
	w.call("git.clone", given{"url": publicRepository}).fails("invalid_arguments", "not an empty folder")
	d.same("the workspace", w.sh("ls -A; cd app; test -x a.txt; cat a.txt"), "app\ntwo\n")
	w.call("git.status", nil).has("clean", true, "changes", []any{})

	w.sh(`cd app; echo three > a.txt; touch -- '*' ':(top)b' -f; git add ./-f; mkdir .git/hooks
		printf '#!/bin/sh\ntouch /tmp/ran' | tee .git/hooks/pre-commit > /tmp/hook; chmod +x .git/hooks/* /tmp/hook
		git config diff.external /tmp/hook; git config core.fsmonitor /tmp/hook
		git config remote.origin.url .; git config remote.origin.promisor true; git config remote.origin.uploadpack /tmp/hook`)
	// Git would fetch an object that it lacks. A push looks for its commit before anybody has approved it.
	w.call("git.push", given{"url": publicRepository, "revision": strings.Repeat("a", 40)}).fails("not_found")
	untracked := func(path string) given { return given{"path": path, "unstaged": "untracked"} }
	w.call("git.status", nil).has("clean", false, "changes", []given{{"path": "-f", "staged": "added"}, {"path": "a.txt", "unstaged": "modified"}, untracked("*"), untracked(":(top)b")})
	stack.Contains(d.t, w.call("git.diff", nil).ok().text("patch"), "-two\n+three\n", "b/-f")
	stack.Contains(d.t, w.call("git.diff", given{"from": "HEAD~1", "to": "main"}).ok().text("patch"), "-one\n+two\n")
	w.call("git.diff", given{"paths": []string{"*.txt"}}).fails("not_found", "*.txt")
	w.call("git.log", given{"paths": []string{"app/a.txt"}}).fails("not_found", "relative to /workspace/app")
	w.call("git.diff", given{"from": "nothing"}).fails("not_found")

	const message = "--amend $(id)\n\n# kept"
	made := w.call("git.commit", given{"message": message, "paths": []string{"*", ":(top)b"}, "author_name": "-Bo"}).has("files", 2, "branch", "main")
	w.call("git.commit", given{"message": "The rest", "repository": "app"}).has("files", 2)
	w.call("git.commit", given{"message": "Nothing"}).fails("failed", "nothing to commit")
	listed := w.call("git.log", given{"skip": 1, "max_commits": 2}).has("truncated", true)
	stack.Contains(d.t, listed.OutputJson, made.text("commit"), `--amend $(id)\n\n# kept`, "-Bo ", "Say two")
	w.sh("test ! -e /tmp/ran; cd app; git -c core.fsmonitor=false mv a.txt b.txt; touch other")
	w.call("git.commit", given{"message": " "}).refuses("/message")
	w.call("git.commit", given{"message": "Move", "paths": []string{"a.txt", "b.txt"}}).has("files", 2)
	stack.Contains(d.t, w.call("git.log", given{"paths": []string{"a.txt"}}).ok().OutputJson, "Move", "Say one")

	top := d.open(nil)
	top.call("git.clone", given{"url": publicRepository, "repository": ".", "depth": 1, "branch": "main"}).has("repository", ".")
	d.same("a shallow clone at the top", top.sh("ls -A; git rev-list --count HEAD"), ".git\na.txt\n1\n")
	d.awaitLive(2)
}

func pushNeedsOneApproval(d *desk, site *routedSite) {
	onServer, w := serveGit(d, site), d.open(nil)
	d.storeSecret("git.example", "write")
	for _, name := range []string{"git.clone", "git.push"} {
		stack.ApprovePack(d.t, d.admin.Tools, name, &glovebox.Terms{TokenScope: "site", Hosts: []string{"git.example"}})
	}
	w.call("git.clone", given{"url": privateRepository, "depth": 1}).ok()
	before, first := onServer("rev-parse", "main"), w.change("echo 1 > b")
	site.arrived()

	push := given{"url": privateRepository}
	asked := w.call("git.push", push).fails("approval_pending").ApprovalId
	approval, err := d.admin.GetApproval(d.t.Context(), asked)
	stack.Check(d.t, err)
	d.same("the effect", approval.GetCall().GetEffect(), "push commit "+first+" to branch main of "+privateRepository)
	_, err = d.admin.Approvals.Approve(d.t.Context(), &v1.ApproveRequest{Id: asked})
	stack.Check(d.t, err)

	// The same arguments now mean another commit, which that approval does not cover. Git sends so large a one in chunks.
	second := w.change("head -c 2M /dev/urandom > c")
	if again := w.call("git.push", push).fails("approval_pending").ApprovalId; again == asked {
		d.t.Error("another commit joined the first one's approval")
	}
	d.same("before a push", append(site.arrived(), onServer("rev-parse", "main")), []string{before})
	pushed := w.approved("git.push", push).has("commit", second, "branch", "main", "outcome", "updated")
	d.same("main", onServer("rev-parse", "main"), second)
	if !slices.Contains(site.arrived(), "POST git.example/private/app.git/git-receive-pack Bearer "+siteSecret) {
		d.t.Error("the push did not carry the secret")
	}
	d.same("a repeat", w.call("git.push", push).has("commit", second).Replayed, true)
	d.same("its requests", site.arrived(), []string{})
	d.same("approvals", len(stack.All(d.t, d.admin.ListApprovals(d.t.Context(), glovebox.ApprovalFilter{}))), 2)
	if strings.Contains(pushed.String()+d.stack.Log(), siteSecret) {
		d.t.Error("the secret is in the result or the log")
	}
	w.sh("! grep -rq " + siteSecret[:12] + " /workspace /home/user /tmp")

	// The first approval still stands for the first commit, which is now behind.
	w.sh("cd app; git reset -q --hard HEAD~1")
	w.call("git.push", push).fails("failed", "never forced")
	d.same("main", onServer("rev-parse", "main"), second)
	w.call("git.push", push).fails("approval_pending")
	w.call("git.push", given{"url": "https://other.example/private/app.git"}).fails("denied", "git.example")
	d.awaitLive(1)
}

func pushIgnoresTheWorkspace(d *desk, site *routedSite) {
	onServer, w := serveGit(d, site), d.open(nil)
	w.call("git.clone", given{"url": publicRepository}).ok()
	commit := w.change("echo 1 > b")
	w.sh(`cd app; git tag -a -m tag v1 2>/dev/null || git tag v1; git branch extra; git checkout -q --detach; mkdir .git/hooks
		git config url.https://other.example/.insteadOf https://git.example/; git config push.followTags true; git config remote.origin.mirror true
		git config http.extraHeader 'Authorization: mine'; printf '#!/bin/sh\nexit 1' > .git/hooks/pre-push; chmod +x .git/hooks/*
		git replace HEAD HEAD~2`)
	w.call("git.push", given{"url": publicRepository}).refuses("/branch")
	site.arrived()
	w.approved("git.push", given{"url": publicRepository, "branch": "fix/b"}).has("commit", commit, "outcome", "created")
	d.same("what arrived", site.arrived(), []string{"GET git.example/public/app.git/info/refs", "POST git.example/public/app.git/git-receive-pack"})
	d.same("the refs", strings.Fields(onServer("for-each-ref", "--format=%(refname)")), []string{"refs/heads/fix/b", "refs/heads/main"})
	d.same("the commit", onServer("rev-parse", "fix/b")+onServer("show", "fix/b:b"), commit+"1")

	// A second push of the same bytes, with an approval of its own, is sent and not answered from the first.
	onServer("branch", "-D", "fix/b")
	w.approved("git.push", given{"url": publicRepository, "branch": "fix/b", "idempotency_key": "again"}).has("outcome", "created")
	d.same("the branch", onServer("branch", "--list", "fix/b"), "fix/b")
}

func labelStopsAPush(d *desk, site *routedSite) {
	onServer := serveGit(d, site)
	before, push := onServer("rev-parse", "main"), given{"url": publicRepository}
	labeled := func(cleared ...string) (*desk, string) {
		w := d.as(&v1.CreateKeyRequest{Role: "agent", Cleared: cleared}).open(nil)
		w.call("git.clone", given{"url": publicRepository}).ok()
		commit := w.change("echo salary > b")
		w.label()
		site.arrived()
		return w, commit
	}
	w, _ := labeled()
	w.call("git.push", push).fails("withheld", "confidential")
	d.same("what arrived", site.arrived(), []string{})

	w, commit := labeled("confidential")
	w.approved("git.push", push).fails("failed", "Egress denied", "confidential")
	d.same("what arrived", append(site.arrived(), onServer("rev-parse", "main")), []string{before})
	stack.ApprovePack(d.t, d.admin.Tools, "git.push", &glovebox.Terms{Accepts: []string{"confidential"}})
	w.approved("git.push", push).has("commit", commit)
}

func cutPushHasNoKnownOutcome(d *desk, site *routedSite) {
	serveGit(d, site)
	w := d.open(nil)
	w.sh("git init -qb other app")
	w.change("echo 1 > b")
	w.approved("git.push", given{"url": "https://git.example/frozen/app.git"}).fails("failed", "403")
	site.arrived()
	push := given{"url": "https://git.example/cut/app.git"}
	w.approved("git.push", push).fails("outcome_unknown")
	d.same("requests", len(site.arrived()), 2)
	w.call("git.push", push).fails("outcome_unknown")
	d.same("a repeat's requests", site.arrived(), []string{})
}
