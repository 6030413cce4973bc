package sandboxed

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

var (
	// A branch is words joined by single dots and slashes. That leaves no room for an option, a refspec or a range.
	branchName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_+@-]*([./][\pL\pM\pN_+@-]+)*$`)
	// ancestry is what may follow a name in a revision, as in HEAD~2.
	ancestry = regexp.MustCompile(`([~^][0-9]*)+$`)
	objectID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
)

func isBranch(name string) bool {
	return len(name) <= maxNameBytes && branchName.MatchString(name) && name != "HEAD" &&
		!strings.HasPrefix(name, "refs/") && !strings.Contains(name+"/", ".lock/")
}

// checkGitArguments knows the arguments of all the git packs by their names.
func checkGitArguments(c *call.Call) error {
	if c.Arguments["branch"] != nil && !isBranch(text(c, "branch")) {
		return badArgument("branch", "a branch's plain name, such as main or fix/login")
	}
	for _, name := range []string{"revision", "from", "to"} {
		if c.Arguments[name] != nil && !branchName.MatchString(ancestry.ReplaceAllString(text(c, name), "")) {
			return badArgument(name, "one commit, such as HEAD, HEAD~2, main, v1.0 or an id")
		}
	}
	for _, name := range []string{"message", "author_name", "author_email"} {
		if strings.ContainsRune(text(c, name), 0) {
			return badArgument(name, "text without a NUL character")
		}
	}
	if c.Arguments["message"] != nil && strings.TrimSpace(text(c, "message")) == "" {
		return badArgument("message", "more than white space")
	}
	paths, _ := c.Arguments["paths"].([]any)
	for i, item := range paths {
		if name, _ := item.(string); !filepath.IsLocal(name) || strings.ContainsRune(name, 0) {
			return badValue(fmt.Sprintf("/paths/%d", i), "a path inside the repository, such as src/main.py")
		}
	}
	return nil
}

// gitCall is a handler that needs no network.
func gitCall(operation string) preparer {
	return func(r *Runner, ctx context.Context, c *call.Call) (*call.Plan, error) {
		if err := checkGitArguments(c); err != nil {
			return nil, err
		}
		return r.planInWorkspace(ctx, c, repositoryProgram, operation, "repository")
	}
}
