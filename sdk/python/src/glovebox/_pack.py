"""Turns a local folder into a tar archive."""

import os
import stat
import tarfile
from collections.abc import Generator
from dataclasses import dataclass

from ._gen.glovebox.v1.file_pb import FileInfo
from ._sources import PIECE_SIZE

SPECIAL = "it is not a file, a folder or a link"


@dataclass(frozen=True)
class Skipped:
    """An entry that a copy left out."""

    path: str
    reason: str


@dataclass(frozen=True)
class Copied:
    """The result of a folder's copy."""

    info: FileInfo
    """The folder in the sandbox."""
    skipped: list[Skipped]


def pack(folder: str, skipped: list[Skipped]) -> Generator[bytes]:
    """Links stay links. The archive gets its end mark only if all was read."""
    pending = bytearray()
    for data in _entries(folder, "", skipped):
        pending += data
        if len(pending) >= PIECE_SIZE:
            yield bytes(pending[:PIECE_SIZE])
            del pending[:PIECE_SIZE]
    yield bytes(pending) + bytes(2 * tarfile.BLOCKSIZE)


def _entries(folder: str, prefix: str, skipped: list[Skipped]) -> Generator[bytes]:
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        status = os.lstat(path)
        entry = tarfile.TarInfo(prefix + name)
        entry.mode, entry.mtime = status.st_mode & 0o777, int(status.st_mtime)
        if stat.S_ISREG(status.st_mode):
            entry.size = status.st_size
            yield entry.tobuf()
            yield from _content(path, entry.size)
        elif stat.S_ISDIR(status.st_mode):
            entry.type = tarfile.DIRTYPE
            yield entry.tobuf()
            yield from _entries(path, entry.name + "/", skipped)
        elif stat.S_ISLNK(status.st_mode):
            entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(path)
            yield entry.tobuf()
        else:
            skipped.append(Skipped(entry.name, SPECIAL))


def _content(path: str, size: int) -> Generator[bytes]:
    with open(path, "rb") as file:
        left = size
        while left:
            if not (data := file.read(min(left, PIECE_SIZE))):
                raise OSError(f"{path} shrank while it was read")
            left -= len(data)
            yield data
    yield bytes(-size % tarfile.BLOCKSIZE)
