package e2b

import (
	"maps"
	"path"
	"strings"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// sudoVariable is how bash inherits a function named sudo.
const sudoVariable = "BASH_FUNC_sudo%%"

const (
	// rootsSudo has nothing to gain, so it drops the options and runs the rest.
	rootsSudo = `() {
	while [[ ${1-} == -* ]]; do
		case "$1 ${2-}" in
		'-u root' | '--user root') shift 2 ;;
		'-- '*) shift; break ;;
		--preserve-env*) shift ;;
		*) [[ $1 =~ ^-[EHSkn]+$ ]] || { echo "sudo: Glovebox does not support $1 here; use the command's option 'user'" >&2; return 1; }; shift ;;
		esac
	done
	(($#)) || { echo 'sudo: a command is required' >&2; return 1; }
	env -- "$@"
}`
	usersSudo = `() {
	echo "sudo: nothing gains root inside a Glovebox sandbox; begin the command with sudo, or set its option 'user' to root" >&2
	return 1
}`
)

// standInForSudo starts a bash script that begins with sudo as root, which its caller could have
// asked for. Nothing gains a right inside a sandbox, so in any other script sudo only explains that.
func standInForSudo(run *v1.CreateRunRequest) {
	args, script := run.Command, ""
	if path.Base(args[0]) != "bash" {
		return
	}
	if last := len(args) - 1; last >= 2 && args[last-1] == "-c" {
		script = args[last]
	}
	if run.Terminal == nil && !strings.Contains(script, "sudo") {
		return
	}
	if strings.HasPrefix(strings.TrimLeft(script, " \t\n"), "sudo ") {
		run.User = string(rootUser)
	}
	env := map[string]string{sudoVariable: usersSudo}
	if run.User == string(rootUser) {
		env[sudoVariable] = rootsSudo
	}
	maps.Copy(env, run.Env)
	run.Env = env
}
