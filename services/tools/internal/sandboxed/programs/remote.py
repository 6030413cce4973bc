"""The operations of git.clone and git.push that run in a sandbox of their own."""

import os
import re
import subprocess
import sys

from protocol import Failure, Json, serve
from repository import GIT, attempt, complaint, current_branch, failure, find_commit, git

HTTP_ONLY = [
    *("-c", "protocol.allow=never"),
    *("-c", "protocol.http.allow=always"),
    *("-c", "protocol.https.allow=always"),
]
OUTGOING = "/workspace/outgoing"
MAX_BOUNDARY_BYTES = 1 << 20

MISSING = re.compile(rb"^fatal: (repository '.*'|Remote branch .*) not found", re.MULTILINE)
NO_LOGIN = re.compile(rb"^fatal: (could not read Username|Authentication failed)", re.MULTILINE)
# Git says these of its first request, which only reads.
UNREACHED = re.compile(rb"\A(remote: .*\n|warning: .*\n)*fatal: unable to access ")
TURNED_AWAY = re.compile(rb"^error: RPC failed; HTTP (40[134]|413|429) ", re.MULTILINE)
OUTCOMES = {"*": "created", " ": "updated", "=": "up_to_date"}


def refusal(stderr: bytes) -> Failure:
    if MISSING.search(stderr):
        return Failure("not_found", complaint(stderr))
    if NO_LOGIN.search(stderr):
        return Failure(
            "failed",
            "the repository needs a login, or does not exist; an admin can store "
            "a secret for its host, and approve this pack with that token scope",
        )
    return failure(stderr)


def clone(arguments: Json) -> Json:
    options = ["-q", "--no-recurse-submodules", "--template="]
    if arguments["branch"]:
        options.append(f"--branch={arguments['branch']}")
    if arguments["depth"]:
        options.append(f"--depth={int(arguments['depth'])}")
    url, folder = arguments["url"], arguments["folder"]
    done = attempt(*HTTP_ONLY, "clone", *options, "--", url, folder)
    if done.returncode != 0:
        raise refusal(done.stderr)
    os.chdir(folder)
    return {"branch": current_branch(), "commit": find_commit("HEAD")}


def unbundle(arguments: Json) -> Json:
    """Make a repository of objects alone, from bytes that the workspace chose."""
    commit = arguments["commit"]
    algorithm = "sha256" if len(commit) == 64 else "sha1"
    git("init", "-q", "--bare", "--template=", f"--object-format={algorithm}", OUTGOING)
    os.chdir(OUTGOING)
    with open(arguments["bundle"], "rb", buffering=0) as bundle:
        os.unlink(arguments["bundle"])
        boundary = bundle.readline(MAX_BOUNDARY_BYTES).split()
        if not all(re.fullmatch(rb"[0-9a-f]{%d}" % len(commit), i) for i in boundary):
            raise Failure("failed", "the repository's list of shallow commits is damaged")
        if boundary:
            with open("shallow", "wb") as file:
                file.write(b"\n".join(boundary) + b"\n")
        command = [*GIT, "index-pack", "--stdin"]
        done = subprocess.run(command, stdin=bundle, capture_output=True, check=False)
    if done.returncode != 0:
        raise failure(done.stderr)
    if find_commit(commit) != commit:
        raise Failure("failed", f"the workspace no longer has commit {commit}")
    return {}


def push(arguments: Json) -> Json:
    """Raise a Failure only if the branch is known to be as it was."""
    url, commit, branch = arguments["url"], arguments["commit"], arguments["branch"]
    os.chdir(OUTGOING)
    refspec = f"{commit}:refs/heads/{branch}"
    done = attempt(*HTTP_ONLY, "push", "--porcelain", "--", url, refspec)
    flag, summary = "", ""
    for line in done.stdout.decode(errors="replace").splitlines():
        if len(fields := line.split("\t", 2)) == 3 and fields[1] == refspec:
            flag, _, summary = fields
    said = complaint(done.stderr)
    if flag in OUTCOMES and done.returncode == 0:
        result = {"url": url, "branch": branch, "commit": commit}
        return result | {"outcome": OUTCOMES[flag], "message": said}
    if summary.startswith("[rejected]"):
        raise Failure(
            "failed",
            f"{branch} has commits that {commit} lacks, and a push is never forced; "
            "push to another branch, or clone again and redo the change",
        )
    if summary.startswith("[remote rejected]"):
        raise Failure("failed", f"the repository refused it: {summary}\n{said}")
    if not flag and any(p.search(done.stderr) for p in (MISSING, NO_LOGIN, UNREACHED, TURNED_AWAY)):
        raise refusal(done.stderr)
    print(said, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    os.environ["GIT_TERMINAL_PROMPT"] = "0"
    serve({operation.__name__: operation for operation in (clone, unbundle, push)})
