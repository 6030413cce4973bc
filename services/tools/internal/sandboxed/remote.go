package sandboxed

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// cloneFolder and bundleFile are in the sandbox that has the network.
	cloneFolder = "/workspace/clone"
	bundleFile  = "/tmp/bundle"

	leastRemoteMiB = 512
)

// remote is a call that carries commits between a workspace and a repository. Git speaks to the
// repository from a fresh sandbox, which runs nothing and reads no setting that the workspace holds.
type remote struct {
	*call.Plan
	call      *call.Call
	url       *target
	workspace *workspace
	// repository is its folder in the workspace, or empty.
	repository string
}

// prepareRemote allows reads below the repository's path, and one of git's two services.
func (r *Runner) prepareRemote(ctx context.Context, c *call.Call, service string) (*remote, error) {
	if err := checkGitArguments(c); err != nil {
		return nil, err
	}
	to, err := targetOf(c)
	if err != nil {
		return nil, err
	}
	if to == nil || strings.ContainsAny(text(c, "url"), "?#") {
		return nil, badArgument("url", "a repository's URL, without a query or a fragment")
	}
	m := &remote{call: c, url: to}
	if c.Arguments["repository"] != nil {
		if m.repository, err = workspacePath(c, "repository"); err != nil {
			return nil, err
		}
	}
	m.Plan, err = planPolicy(c.Pack, []object{to.rule(c.Pack, []string{"GET"}, to.path+"/**"), to.rule(c.Pack, []string{"POST"}, to.path+"/"+service)})
	if err != nil {
		return nil, err
	}
	if m.workspace, err = r.enter(ctx, c); err != nil {
		return nil, err
	}
	m.TaskID = m.workspace.TaskID
	return m, nil
}

// connect makes the sandbox that reaches the repository, with room for what the workspace can hold. The caller must [kill] it.
func (m *remote) connect(ctx context.Context) (*glovebox.Sandbox, error) {
	options := sandboxFor(m.call, m.Policy)
	options.Inputs, options.MemoryMiB = programInputs(), max(m.workspace.memoryMiB, leastRemoteMiB)
	return createOwn(ctx, m.call, options)
}

func (m *remote) ask(ctx context.Context, own *glovebox.Sandbox, operation string, arguments object) (*reply, error) {
	arguments["url"] = m.url.String()
	command, err := programCommand(remoteProgram, operation, arguments)
	if err != nil {
		return nil, err
	}
	return converse(ctx, m.call, own.Start, command)
}

func (r *Runner) prepareClone(ctx context.Context, c *call.Call) (*call.Plan, error) {
	m, err := r.prepareRemote(ctx, c, "git-upload-pack")
	if err != nil {
		return nil, err
	}
	if m.repository == "" {
		name, _ := url.PathUnescape(path.Base(m.url.path))
		m.repository = folder + "/" + cmp.Or(strings.TrimLeft(strings.TrimSuffix(name, ".git"), "."), "repository")
	}
	m.Effect, m.Do = "clone "+m.url.String(), m.clone
	return m.Plan, nil
}

func (m *remote) clone(ctx context.Context) (*call.Result, error) {
	w, c := m.workspace, m.call
	if _, err := w.ask(ctx, repositoryProgram, "vacant", object{"repository": m.repository}); err != nil {
		return nil, err
	}
	own, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer kill(ctx, own)
	cloned, err := m.ask(ctx, own, "clone", object{"folder": cloneFolder, "branch": c.Arguments["branch"], "depth": c.Arguments["depth"]})
	if err != nil {
		return nil, err
	}

	// It arrives under another name, so that a copy which breaks off leaves no half of a repository.
	arrival := folder + "/.glovebox-" + c.ID
	var placed *reply
	if err = copyFolder(ctx, own, w.sandbox, arrival); err != nil {
		err = w.explain(ctx, fileFailure(err))
	} else {
		placed, err = w.ask(ctx, repositoryProgram, "place", object{"arrival": arrival, "repository": m.repository})
	}
	if err != nil {
		ctx, cancel := afterCall(ctx)
		defer cancel()
		_ = w.sandbox.RemoveAll(ctx, arrival) // It may never have been made.
		return nil, err
	}
	cloned.output["repository"] = placed.output["repository"]
	return cloned.result(), nil
}

func copyFolder(ctx context.Context, from, to *glovebox.Sandbox, name string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	archive, err := from.OpenFolder(ctx, cloneFolder)
	if err != nil {
		return err
	}
	defer archive.Close()
	defer cancel() // Close would wait for the rest of the stream.
	_, err = to.WriteFolder(ctx, name, archive)
	return err
}

// preparePush reads from the workspace which commit is meant, since an approval must name it.
func (r *Runner) preparePush(ctx context.Context, c *call.Call) (*call.Plan, error) {
	m, err := r.prepareRemote(ctx, c, "git-receive-pack")
	if err != nil {
		return nil, err
	}
	found, err := m.workspace.ask(ctx, repositoryProgram, "resolve", object{"repository": m.repository, "revision": c.Arguments["revision"]})
	if err != nil {
		return nil, call.Explain(err).With(call.None)
	}
	// The workspace's own code may have made up this answer.
	commit, _ := found.output["commit"].(string)
	current, _ := found.output["branch"].(string)
	branch := cmp.Or(text(c, "branch"), current)
	if !objectID.MatchString(commit) {
		return nil, call.Errorf(call.Failed, "the workspace's git did not name a commit").With(call.None)
	}
	if !isBranch(branch) {
		return nil, badArgument("branch", "the branch to push to, since the revision is not a branch with a plain name")
	}
	m.Effect = fmt.Sprintf("push commit %s to branch %s of %s", commit, branch, m.url)
	m.Do = func(ctx context.Context) (*call.Result, error) { return m.push(ctx, commit, branch) }
	return m.Plan, nil
}

// push sends that commit or nothing: its id settles all that it holds, whatever else is in the bundle.
func (m *remote) push(ctx context.Context, commit, branch string) (*call.Result, error) {
	own, err := m.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer kill(ctx, own)
	if err := m.fetchBundle(ctx, own, commit); err != nil {
		return nil, call.Explain(err).With(call.None)
	}
	if _, err := m.ask(ctx, own, "unbundle", object{"bundle": bundleFile, "commit": commit}); err != nil {
		return nil, call.Explain(err).With(call.None)
	}
	pushed, err := m.ask(ctx, own, "push", object{"commit": commit, "branch": branch})
	if err != nil {
		failure := call.Explain(err)
		// The program states a failure only if the branch is as it was, and then the cause can be mended.
		if failure.Effect == call.Done && failure.Code != call.Withheld {
			failure.Effect = call.Again
		}
		return nil, failure
	}
	return pushed.result(), nil
}

// fetchBundle streams the commit and its history from the workspace into own.
func (m *remote) fetchBundle(ctx context.Context, own *glovebox.Sandbox, commit string) error {
	command, err := programCommand(repositoryProgram, "bundle", object{"repository": m.repository, "commit": commit})
	if err != nil {
		return err
	}
	content, pipe := io.Pipe()
	command.Stdout = pipe
	written := make(chan error, 1)
	go func() {
		_, err := own.WriteFile(ctx, bundleFile, content, 0)
		if err != nil {
			err = fileFailure(err)
		}
		_ = content.CloseWithError(err)
		written <- err
	}()
	_, err = m.workspace.converse(ctx, command)
	_ = pipe.CloseWithError(err)
	return cmp.Or(err, <-written)
}
