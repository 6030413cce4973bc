"""The operations of fs.list and fs.search, which run in a workspace."""

import contextlib
import os
import re
import signal
import stat
from collections import deque
from collections.abc import Iterator
from fnmatch import fnmatchcase

from files import MAX_WHOLE_BYTES, SNIFFED_BYTES, TYPES, must_be_file
from protocol import MAX_LISTED_BYTES, Failure, Json, inside, serve, shown

SHOWN_CHARACTERS = 240  # of a line that matches
MAX_SPELLINGS = 256  # of a glob


def walk(top: str, depth: int) -> Iterator[os.DirEntry[str]]:
    """Yield entries by name, level by level. Enter no link, and no .git below top."""
    folders = deque([(top, 1)])
    while folders:
        folder, level = folders.popleft()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            if level == 1:
                raise
            continue
        for entry in entries:
            yield entry
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and level < depth and entry.name != ".git":
                folders.append((entry.path, level + 1))


def list_folder(arguments: Json) -> Json:
    top = inside(arguments["path"])
    if not stat.S_ISDIR(os.stat(top).st_mode):
        raise Failure("invalid_arguments", f"{shown(top)} is not a folder")
    entries: list[Json] = []
    room = MAX_LISTED_BYTES
    for number, entry in enumerate(walk(top, int(arguments["depth"]))):
        if number < arguments["offset"]:
            continue
        if room <= 0 or len(entries) == arguments["max_entries"]:
            return {"entries": entries, "next_offset": number}
        with contextlib.suppress(OSError):  # It has gone meanwhile.
            info = entry.stat(follow_symlinks=False)
            kind = TYPES.get(stat.S_IFMT(info.st_mode), "other")
            listed: Json = {"path": shown(entry.path), "type": kind}
            if kind == "file":
                listed["size"] = info.st_size
            elif kind == "link":
                listed["target"] = os.readlink(entry.path)
            entries.append(listed)
            room -= len(repr(listed).encode())
    return {"entries": entries}


class OutOfTime(Exception):
    """A search has had its time, as under a pattern that backtracks without end."""


def out_of_time(*_: object) -> None:
    raise OutOfTime


def spellings(glob: str) -> list[str]:
    """Return the patterns that a glob stands for: each choice of {a,b}, and **/ as some folders or none."""
    done: list[str] = []
    waiting = [glob]
    while waiting:
        if len(done) + len(waiting) > MAX_SPELLINGS:
            raise Failure("invalid_arguments", "/glob: expected fewer {a,b} and **/")
        one = waiting.pop()
        if found := re.search(r"\{([^{}]*,[^{}]*)\}|\*\*/", one):
            choices = set(found[1].split(",")) if found[1] else {"", "?*/"}
            waiting += [one[: found.start()] + choice + one[found.end() :] for choice in choices]
        else:
            done.append(one)
    return done


def candidates(top: str, glob: str) -> Iterator[str]:
    if not stat.S_ISDIR(os.stat(top).st_mode):
        must_be_file(top)
        yield top
        return
    patterns = spellings(glob.removeprefix("./"))
    for entry in walk(top, 1 << 10):
        name = os.path.relpath(entry.path, top) if "/" in glob else entry.name
        if any(fnmatchcase(name, pattern) for pattern in patterns) and entry.is_file(follow_symlinks=False):
            yield entry.path


def searchable(path: str) -> str | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        start = file.read(SNIFFED_BYTES)
        if b"\0" not in start and os.fstat(file.fileno()).st_size <= MAX_WHOLE_BYTES:
            return (start + file.read(MAX_WHOLE_BYTES)).decode(errors="replace")
    return None


def search(arguments: Json) -> Json:
    written = arguments["pattern"]
    try:
        pattern = re.compile(
            written if arguments["regex"] else re.escape(written), re.IGNORECASE if arguments["ignore_case"] else 0
        )
    except (re.error, RecursionError, OverflowError) as error:
        message = f"/pattern: expected a regular expression ({error})"
        raise Failure("invalid_arguments", message) from None
    matches: list[Json] = []
    result: Json = {"matches": matches, "skipped": 0}
    room = MAX_LISTED_BYTES
    signal.signal(signal.SIGALRM, out_of_time)
    signal.setitimer(signal.ITIMER_REAL, arguments["timeout"])
    try:
        for path in candidates(inside(arguments["path"]), arguments["glob"]):
            text = searchable(path)
            result["skipped"] += text is None
            lines = text.removesuffix("\n").split("\n") if text else []
            for number, line in enumerate(lines, 1):
                if not (found := pattern.search(line.removesuffix("\r"))):
                    continue
                if room <= 0 or len(matches) == arguments["max_matches"]:
                    return result | {"stopped_by": "max_matches"}
                start = min(found.start() - 40, len(line) - SHOWN_CHARACTERS)
                part = line[max(0, start) :][:SHOWN_CHARACTERS].removesuffix("\r")
                matches.append({"path": shown(path), "line": number, "text": part})
                room -= len(repr(matches[-1]).encode())
    except OutOfTime:
        result["stopped_by"] = "timeout"
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return result


if __name__ == "__main__":
    serve({"list": list_folder, "search": search})
