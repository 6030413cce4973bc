"""Local files that appear whole or not at all."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def beside(path: str) -> Iterator[str]:
    """Yields a free name in the same folder, and renames what was made there to `path`."""
    temporary = os.path.join(os.path.dirname(path), f".glovebox-{os.urandom(12).hex()}")
    try:
        yield temporary
        os.replace(temporary, path)
    except OSError as error:
        if error.filename == temporary:
            error.filename = path
        raise
    finally:
        with contextlib.suppress(OSError):
            os.unlink(temporary)


def create(path: str, mode: int) -> BinaryIO:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode & 0o777))


@contextlib.contextmanager
def replacing(path: str, mode: int) -> Iterator[BinaryIO]:
    """A new file gets `mode`, less the umask, and an old one keeps its own. A link is replaced, not followed."""
    try:
        existing = os.lstat(path).st_mode
    except FileNotFoundError:
        existing = 0
    replaceable = stat.S_ISREG(existing) or (stat.S_ISLNK(existing) and not os.path.abspath(path).startswith("/dev/"))
    if existing and not replaceable:  # A rename would destroy /dev/null, or the link /dev/stdout.
        with open(path, "wb") as device:
            yield device
        return
    with beside(path) as temporary, create(temporary, existing if stat.S_ISREG(existing) else mode) as file:
        if stat.S_ISREG(existing):
            os.chmod(temporary, existing & 0o777)
        yield file
