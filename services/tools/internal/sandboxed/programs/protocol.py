"""What the programs share: how they are asked and answer, and the workspace's folder."""

import errno
import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

ROOT = "/workspace"
MAX_LISTED_BYTES = 32 << 10  # of the text in a list, so that the tool layer never cuts it

Json = dict[str, Any]

CODES: dict[int | None, str] = {
    errno.ENOENT: "not_found",
    errno.ENOTDIR: "not_found",
    errno.ENOSPC: "limit",
    errno.ENOMEM: "limit",
    errno.ENAMETOOLONG: "invalid_arguments",
}


class Failure(Exception):
    """An error in words that the caller may read."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def shown(path: str) -> str:
    """Return a path as the caller would write it."""
    return os.path.relpath(path, ROOT)


def inside(path: str) -> str:
    """Return where a path's links lead, which must be in the workspace's folder."""
    real = os.path.realpath(path)
    if not (real + "/").startswith(ROOT + "/"):
        raise Failure("invalid_arguments", f"{shown(path)} leads outside {ROOT}")
    return real


def serve(operations: Mapping[str, Callable[[Json], Json | None]]) -> None:
    """Do the operation that the command names, and print its result if it has one."""
    status = 1
    try:
        result = operations[sys.argv[1]](json.load(sys.stdin.buffer))
        status = 0
    except Failure as failure:
        result = {"error": {"code": failure.code, "message": str(failure)}}
    except OSError as error:
        name = error.filename2 or error.filename
        message = f"{shown(name)}: " if isinstance(name, str) else ""
        code = CODES.get(error.errno, "failed")
        result = {"error": {"code": code, "message": f"{message}{error.strerror}"}}
    if result is not None:
        # A file's name need not be UTF-8.
        sys.stdout.buffer.write(json.dumps(result, ensure_ascii=False).encode(errors="replace"))
    sys.exit(status)
