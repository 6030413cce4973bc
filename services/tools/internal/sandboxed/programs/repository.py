"""The operations of the git packs that run in a workspace, which has no network."""

import os
import subprocess
import sys

from protocol import MAX_LISTED_BYTES, ROOT, Failure, Json, inside, serve, shown

# No path is a pattern, and no hook, monitor, signer or transport of the repository's is run.
GIT = [
    "/usr/bin/git",
    "--literal-pathspecs",
    "--no-replace-objects",
    "--no-lazy-fetch",
    "--no-optional-locks",
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.quotePath=false"),
    *("-c", "color.ui=false"),
    *("-c", "commit.gpgSign=false"),
    *("-c", "log.showSignature=false"),
    *("-c", "gc.auto=0"),
    *("-c", "maintenance.auto=false"),
]
MAX_MESSAGE_CHARACTERS = 2000
MAX_PATCH_BYTES = 4 << 20
STATES = {"M": "modified", "T": "modified", "A": "added", "D": "deleted", "U": "conflicted"}


def attempt(*arguments: str, given: str = "") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run([*GIT, *arguments], input=given.encode(), capture_output=True, check=False)


def complaint(stderr: bytes) -> str:
    return stderr.decode(errors="replace").strip()[-MAX_MESSAGE_CHARACTERS:]


def failure(stderr: bytes) -> Failure:
    code = "limit" if b"No space left on device" in stderr else "failed"
    return Failure(code, complaint(stderr) or "git failed and gave no reason")


def git(*arguments: str, given: str = "") -> str:
    done = attempt(*arguments, given=given)
    if done.returncode != 0:
        raise failure(done.stderr or done.stdout)
    return done.stdout.decode(errors="replace")


def ask(*arguments: str) -> str:
    """Return git's answer to a question, or nothing if it has none."""
    done = attempt(*arguments)
    return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""


def enter(arguments: Json) -> None:
    """Go to the repository that is named, or else to the workspace's only one."""
    path = arguments.get("repository")
    if not path and not os.path.lexists(f"{ROOT}/.git"):
        found = [n for n in os.listdir(ROOT) if os.path.exists(f"{ROOT}/{n}/.git")]
        if len(found) > 1:
            message = "/repository: expected one of " + ", ".join(sorted(found)[:20])
            raise Failure("invalid_arguments", message)
        path = f"{ROOT}/{found[0]}" if found else ""
    path = inside(path or ROOT)
    if not os.path.lexists(f"{path}/.git"):
        message = f"{path} is not a repository's top folder; name one as `repository`, or make one with git.clone"
        raise Failure("not_found", message)
    os.chdir(path)


def find_commit(revision: str) -> str:
    return ask("rev-parse", "-q", "--verify", "--end-of-options", revision + "^{commit}")


def commit_of(revision: str) -> str:
    if commit := find_commit(revision):
        return commit
    raise Failure("not_found", f"the repository has no commit {revision}")


def current_branch() -> str:
    return ask("symbolic-ref", "-q", "HEAD").removeprefix("refs/heads/")


def bounded(key: str, items: list[Json]) -> Json:
    room = MAX_LISTED_BYTES
    for count, item in enumerate(items):
        room -= len(repr(item).encode())
        if room < 0:
            return {key: items[:count], "truncated": True}
    return {key: items, "truncated": False}


def known_paths(arguments: Json, *revisions: str) -> list[str]:
    """Return `paths`. Git would pass over one that it does not know, as if nothing had changed there."""
    paths: list[str] = arguments.get("paths", [])
    for path in paths:
        if not present(path) and not ask("rev-list", "-1", "--full-history", "--all", *revisions, "--", path):
            raise Failure("not_found", f"the repository has never had {path}; paths are relative to {os.getcwd()}")
    return paths


def present(path: str) -> bool:
    """Report whether a path is among the files or in the index."""
    return os.path.lexists(path) or bool(ask("ls-files", "--", path))


def status(arguments: Json) -> Json:
    enter(arguments)
    changes: list[Json] = []
    for line in git("status", "--porcelain", "-z", "--no-renames", "-uall").split("\0"):
        if not line:
            continue
        change = {"path": line[3:]}
        if line[:2] == "??":
            change["unstaged"] = "untracked"
        elif "U" in line[:2] or line[:2] in ("AA", "DD"):
            change["unstaged"] = "conflicted"
        else:
            sides = zip(("staged", "unstaged"), line[:2], strict=True)
            change |= {side: STATES[letter] for side, letter in sides if letter != " "}
        changes.append(change)
    return bounded("changes", changes) | {
        "branch": current_branch(),
        "commit": find_commit("HEAD"),
        "clean": not changes,
    }


def diff(arguments: Json) -> Json:
    enter(arguments)
    if arguments["staged"] and "to" in arguments:
        raise Failure("invalid_arguments", "/staged: expected false, since `to` is set")
    if "from" in arguments:
        sides = [commit_of(arguments["from"])]
    else:  # Before the first commit, the empty tree stands for HEAD.
        sides = [find_commit("HEAD") or ask("hash-object", "-t", "tree", "--stdin")]
    if "to" in arguments:
        sides.append(commit_of(arguments["to"]))
    command = [*GIT, "diff", "--no-ext-diff", "--no-textconv", "--no-color"]
    command += ["--cached"] * arguments["staged"]
    command += [*sides, "--", *known_paths(arguments, *sides)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=sys.stderr) as process:
        assert process.stdout is not None
        patch = process.stdout.read(MAX_PATCH_BYTES + 1)
        if truncated := len(patch) > MAX_PATCH_BYTES:
            process.kill()
    if process.returncode != 0 and not truncated:
        sys.exit(process.returncode)
    text = patch[:MAX_PATCH_BYTES].decode(errors="replace")
    return {"patch": text, "truncated": truncated}


def log(arguments: Json) -> Json:
    enter(arguments)
    if "revision" not in arguments and not find_commit("HEAD"):
        return bounded("commits", [])
    count, keys = int(arguments["max_commits"]), ("id", "author", "date", "message")
    start = commit_of(arguments.get("revision", "HEAD"))
    fields = git(
        "log",
        "-z",
        "--format=%H%x00%an <%ae>%x00%aI%x00%B",
        f"--max-count={count + 1}",
        f"--skip={int(arguments['skip'])}",
        start,
        "--",
        *known_paths(arguments, start),
    ).split("\0")
    fields = [field.strip()[:MAX_MESSAGE_CHARACTERS] for field in fields]
    commits = [dict(zip(keys, fields[i : i + 4], strict=True)) for i in range(0, len(fields) - 1, 4)]
    result = bounded("commits", commits[:count])
    return result | {"truncated": len(result["commits"]) < len(commits)}


def commit(arguments: Json) -> Json:
    enter(arguments)
    for part, fallback in (("name", "Agent"), ("email", "agent@glovebox.invalid")):
        value = arguments.get(f"author_{part}") or ask("config", f"user.{part}")
        for role in ("AUTHOR", "COMMITTER"):
            os.environ[f"GIT_{role}_{part.upper()}"] = value or fallback
    named = known_paths(arguments)
    paths = ["--", *named]
    # Git refuses to add a path whose removal is staged already.
    if (unstaged := list(filter(present, named))) or not named:
        git("add", "--all", "--", *unstaged)
    changed = git("diff", "--cached", "--name-only", "--no-renames", "-z", *paths)
    if not changed and not find_commit("MERGE_HEAD"):
        raise Failure("failed", "there is nothing to commit")
    git("commit", "-q", "--cleanup=whitespace", "-F-", *paths, given=arguments["message"])
    return {"commit": commit_of("HEAD"), "branch": current_branch(), "files": changed.count("\0")}


def vacant(arguments: Json) -> Json:
    path = inside(arguments["repository"])
    if os.path.exists(path):
        arrival = os.path.basename(arguments.get("arrival", ""))
        if not os.path.isdir(path) or set(os.listdir(path)) - {arrival}:
            message = f"{shown(path)} is not an empty folder; name another repository"
            raise Failure("invalid_arguments", message)
    return {"repository": shown(path)}


def place(arguments: Json) -> Json:
    """Give a clone that has arrived whole its name."""
    result, arrival = vacant(arguments), arguments["arrival"]
    path = inside(arguments["repository"])
    if path == ROOT:
        for name in os.listdir(arrival):
            os.rename(f"{arrival}/{name}", f"{ROOT}/{name}")
        os.rmdir(arrival)
    else:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.rename(arrival, path)
    return result


def resolve(arguments: Json) -> Json:
    enter(arguments)
    revision = arguments["revision"] or "HEAD"
    name = ask("rev-parse", "--verify", "--symbolic-full-name", revision)
    branch = name.removeprefix("refs/heads/") if name.startswith("refs/heads/") else ""
    return {"commit": commit_of(revision), "branch": branch}


def bundle(arguments: Json) -> None:
    """Print a line of the commits at which the history is cut, then a pack of that history.

    Git's own bundle needs a ref, and cannot stand for a shallow clone.
    """
    enter(arguments)
    boundary = ""
    if os.path.exists(name := git("rev-parse", "--git-path", "shallow").strip()):
        with open(name) as file:
            boundary = " ".join(file.read().split())
    print(boundary, flush=True)
    command = [*GIT, "pack-objects", "-q", "--revs", "--stdout", "--delta-base-offset"]
    wanted = (arguments["commit"] + "\n").encode()
    sys.exit(subprocess.run(command, input=wanted, check=False).returncode)


if __name__ == "__main__":
    operations = (status, diff, log, commit, vacant, place, resolve, bundle)
    serve({operation.__name__: operation for operation in operations})
