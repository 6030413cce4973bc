# shellcheck shell=bash
# Sourced by the other scripts, which then run from the top of the repository.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034
cache=${XDG_CACHE_HOME:-~/.cache}/glovebox

say() { printf '%s\n' "$*" >&2; }

die() {
	say "$*"
	exit 1
}

# find_python prints the name of a Python that the SDK runs on, and that can make a virtual environment.
find_python() {
	local name
	for name in python3 python3.{14..11}; do
		if "$name" -SE -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
			echo "$name"
			return
		fi
	done
	return 1
}

# python_package names the package that has one. Ubuntu 22.04's python3 is too old.
python_package() {
	if grep -qs 'CODENAME=jammy' /etc/os-release; then echo python3.11-venv; else echo python3-venv; fi
}

is_root() { [[ $EUID -eq 0 ]]; }

# ask_for_root REASON says why before sudo asks. sudo remembers the answer for later calls.
ask_for_root() {
	is_root && return
	say "Root is needed $1."
	command -v sudo >/dev/null || die "There is no sudo here: repeat the command as root."
	sudo -n true 2>/dev/null || sudo -v
}

# as_root runs a command as root, with the settings that sudo would drop.
as_root() {
	if is_root; then
		"$@"
		return
	fi
	local name kept=()
	for name in GLOVEBOX_DATA GLOVEBOX_CACHE GLOVEBOX_ISOLATIONS GLOVEBOX_RUNSC http_proxy https_proxy no_proxy; do
		[[ -z ${!name:-} ]] || kept+=("$name=${!name}")
	done
	sudo env "${kept[@]}" "$@"
}

# has_node MAJOR succeeds if npm, and a Node.js of that version or later, are on PATH.
has_node() { command -v npm >/dev/null && node -e "process.exit(parseInt(process.versions.node) < $1 ? 1 : 0)" 2>/dev/null; }

# The oldest Node.js that builds the console.
# shellcheck disable=SC2034
console_node=18
