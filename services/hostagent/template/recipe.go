package template

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"runtime"
)

// recipe is all that decides what a Debian template holds, apart from the
// versions that the mirror serves. Paths are relative to the image's root.
type recipe struct {
	// revision is raised when the code that follows a recipe changes its result.
	revision    int
	suite       string
	packages    []string
	dpkgOptions []string
	// kernelPackages are Python libraries that only the interpreter's kernel sees.
	kernelPackages []string
	// script runs inside the image once its packages are installed.
	script string
	// The rest is applied afterwards, in this order.
	remove []string // glob patterns
	empty  []string
	write  map[string]string
	extend map[string]string
	env    []string
}

func (r recipe) hash() string {
	// fmt prints maps in key order.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %#v", runtime.GOARCH, r))
	return hex.EncodeToString(sum[:8])
}

const aptSettingsFile = "etc/apt/apt.conf.d/90glovebox"

var baseRecipe = recipe{
	revision: 1,
	suite:    "trixie",
	packages: []string{
		"bash", "coreutils", "procps", "less", "tar", "gzip", "bzip2", "xz-utils", "zip", "unzip", "patch", "file",
		"ca-certificates", "curl", "git", "jq", "netbase", "tzdata",
		"python3", "python3-pip", "python3-venv", "python3-setuptools", "python3-wheel", "python-is-python3",
		"nodejs", "npm", "libzmq5",
	},
	// ipykernel and what it imports. Its debugger and its completer would be three times as much again.
	kernelPackages: []string{
		"python3-ipykernel", "python3-comm", "python3-nest-asyncio", "python3-psutil", "python3-tornado", "python3-traitlets", "python3-zmq",
		"python3-jupyter-client", "python3-jupyter-core", "python3-dateutil", "python3-platformdirs",
		"python3-ipython", "python3-decorator", "python3-matplotlib-inline", "python3-pexpect", "python3-ptyprocess", "python3-prompt-toolkit",
		"python3-wcwidth", "python3-pygments", "python3-stack-data", "python3-asttokens", "python3-executing", "python3-pure-eval",
	},
	dpkgOptions: []string{
		"path-exclude=/usr/share/doc/*",
		"path-include=/usr/share/doc/*/copyright",
		"path-exclude=/usr/share/info/*",
		"path-exclude=/usr/share/lintian/*",
		"path-exclude=/usr/share/locale/*",
		"path-exclude=/usr/share/man/*",
		// Some packages' install scripts link into these folders.
		"path-include=/usr/share/man/man[0-9]",
		// Without this marker pip installs, and turns to ~/.local when the root is read-only.
		"path-exclude=/usr/lib/python3*/EXTERNALLY-MANAGED",
	},
	// A read-only root cannot cache bytecode, so each start would compile what is missing.
	// And /var/tmp would be read-only with it.
	script: "python3 -m compileall -q /usr/lib/python3* && rm -r /var/tmp && ln -s ../tmp /var/tmp",
	remove: []string{
		// What the build took from the machine.
		"etc/apt/apt.conf.d/99mmdebstrap",
		"etc/machine-id",
		// Backups and logs.
		"etc/*-",
		"var/cache/debconf/*-old",
		"var/lib/dpkg/*-old",
		"var/log/*.log",
		"var/log/apt/*",
		// What the essential packages unpack before dpkg can exclude it.
		"usr/share/info/*",
		"usr/share/man/*/*",
	},
	empty: []string{"workspace", "inputs", "outputs", "home/user", "proc", "sys", "dev", "tmp", "run"},
	write: map[string]string{
		".glovebox/guest": "",
		"etc/hostname":    "sandbox\n",
		"etc/hosts":       "127.0.0.1\tlocalhost\n127.0.1.1\tsandbox\n::1\tip6-localhost ip6-loopback\n",
		"etc/resolv.conf": "nameserver 127.0.0.53\n",
		// No command may change its uid.
		aptSettingsFile: "APT::Sandbox::User \"root\";\nAcquire::Languages \"none\";\n",
		// A cache in the home folder would count against the sandbox's memory.
		"etc/pip.conf": "[global]\nno-cache-dir = true\ndisable-pip-version-check = true\nroot-user-action = ignore\n",
		// A login shell resets PATH. Root must not pick up programs that `user` has planted.
		"etc/profile.d/glovebox.sh": `[ "${EUID:-$(id -u)}" = 0 ] || PATH="/home/user/.local/bin:$PATH"` + "\n",
	},
	extend: map[string]string{
		"etc/passwd":  "user:x:1000:1000::/home/user:/bin/bash\nglovebox:x:65533:65533::/nonexistent:/usr/sbin/nologin\n",
		"etc/group":   "user:x:1000:\nglovebox:x:65533:\n",
		"etc/shadow":  "user:*:::::::\nglovebox:*:::::::\n",
		"etc/gshadow": "user:*::\nglovebox:*::\n",
	},
	env: []string{
		"PATH=/home/user/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"LANG=C.UTF-8",
		"DEBIAN_FRONTEND=noninteractive",
		"PYTHONUSERBASE=/home/user/.local",
		"NPM_CONFIG_PREFIX=/home/user/.local",
		"NPM_CONFIG_UPDATE_NOTIFIER=false",
		"NODE_PATH=/home/user/.local/lib/node_modules",
	},
}
