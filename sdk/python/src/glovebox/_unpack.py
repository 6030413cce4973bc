"""Unpacks an archive that sandboxed code controls, and never outside its folder.

Nothing is written through a link, old or new: an entry's parents are real folders, and each file is renamed into place.
"""

import contextlib
import os
import posixpath
import shutil
import stat
import tarfile
from typing import IO, cast

from ._errors import DataLossError
from ._local import beside, create
from ._pack import SPECIAL, Skipped
from ._sources import PIECE_SIZE

_MAX_NAME = 4096
_OUTWARD = "it is a link that may lead outside the folder"


class _Refusal(Exception):
    """Why one entry is skipped, as opposed to an error that ends the copy."""


class _Bounded:
    """Keeps tarfile from reading a header of any size into memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.seek, self.tell = file.seek, file.tell

    def seekable(self) -> bool:
        return True

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 4 * PIECE_SIZE:
            raise tarfile.ReadError(f"it has a header of {size} bytes")
        return self._file.read(size)


def unpack(file: IO[bytes], folder: str) -> list[Skipped]:
    """Modes lose their special bits and the umask, and the owner keeps full rights to folders."""
    unpacker = _Unpacker(os.path.realpath(folder))
    file.seek(0)
    try:
        with tarfile.TarFile(fileobj=cast(IO[bytes], _Bounded(file))) as archive:
            for entry in archive:
                if entry.size < 0 or archive.offset <= entry.offset or len(entry.name) > _MAX_NAME:
                    raise tarfile.ReadError("an entry has an impossible size or name")
                unpacker.place(entry, archive)
            file.seek(archive.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile takes a bad header for the end.
                raise tarfile.ReadError("it has no end mark")
    except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
        raise DataLossError(f"the sandbox sent a broken archive: {error}") from error
    finally:
        unpacker.recheck_links()
    return unpacker.skipped


def _local_name(name: str) -> str | None:
    """Returns the name in normal form, if it stays inside without using `..`."""
    if not name or name.startswith("/") or ".." in name.split("/") or "\0" in name or _is_foreign(name):
        return None
    return posixpath.normpath(name)


def _is_foreign(name: str) -> bool:
    """Tells whether Windows would read the name otherwise: as a drive, a stream, more steps or another name."""
    steps = [step for step in name.split("/") if step not in (".", "..")]
    return os.name == "nt" and any("\\" in step or ":" in step or step.endswith((" ", ".")) for step in steps)


def _climbs_within(name: str, target: str) -> bool:
    """Allows `..` only at a link's start, where it climbs real folders. A later one could follow another link."""
    if not target or target.startswith("/") or "\0" in target or _is_foreign(target):
        return False
    depth = name.count("/")
    for step in target.split("/"):
        if step == "..":
            if (depth := depth - 1) < 0:
                return False
        elif step not in ("", "."):
            depth = 0
    return True


class _Unpacker:
    def __init__(self, root: str) -> None:
        self.skipped: list[Skipped] = []
        self._root = root
        self._folders = {"", "."}
        self._files: set[str] = set()
        self._links: list[str] = []

    def place(self, entry: tarfile.TarInfo, archive: tarfile.TarFile) -> None:
        try:
            if (name := _local_name(entry.name)) is None:
                raise _Refusal("its name leads outside the folder")
            if entry.isdir():
                self._make_folder(name, entry.mode & 0o777 | 0o700)
            elif entry.isreg() and not entry.issparse():
                self._place_file(name, entry, cast(IO[bytes], archive.extractfile(entry)))
            elif entry.islnk():
                self._place_hard_link(name, entry.linkname)
            elif entry.issym():
                self._place_link(name, entry.linkname)
            else:
                raise _Refusal(SPECIAL)
        except _Refusal as refusal:
            self.skipped.append(Skipped(entry.name, str(refusal)))

    def recheck_links(self) -> None:
        """Removes links that a later entry joined to an older link to the outside."""
        for name in self._links:
            if os.path.islink(path := self._path(name)) and not self._stays_inside(path):
                os.unlink(path)
                self.skipped.append(Skipped(name, _OUTWARD))

    def _path(self, name: str) -> str:
        return os.path.join(self._root, name)

    def _kind(self, name: str) -> int | None:
        try:
            return stat.S_IFMT(os.lstat(self._path(name)).st_mode)
        except FileNotFoundError:
            return None

    def _stays_inside(self, path: str) -> bool:
        return os.path.join(os.path.realpath(path), "").startswith(os.path.join(self._root, ""))

    def _make_folder(self, name: str, mode: int) -> None:
        if name in self._folders:
            return
        self._make_folder(posixpath.dirname(name), 0o777)
        kind = self._kind(name)
        if kind is None:
            os.mkdir(self._path(name), mode)
        elif kind == stat.S_IFLNK or not self._stays_inside(self._path(name)):  # The second finds Windows' junctions.
            raise _Refusal("it would be written through a link")
        elif kind != stat.S_IFDIR:
            raise NotADirectoryError(f"cannot replace the file {self._path(name)} with a folder")
        self._folders.add(name)

    def _replacing(self, name: str) -> contextlib.AbstractContextManager[str]:
        self._make_folder(posixpath.dirname(name), 0o777)
        if self._kind(name) == stat.S_IFDIR:
            raise IsADirectoryError(f"cannot replace the folder {self._path(name)} with a file")
        return beside(self._path(name))

    def _place_file(self, name: str, entry: tarfile.TarInfo, content: IO[bytes]) -> None:
        with self._replacing(name) as temporary:
            with create(temporary, entry.mode) as file:
                shutil.copyfileobj(content, file, PIECE_SIZE)
            os.utime(temporary, (entry.mtime, entry.mtime))
        self._files.add(name)

    def _place_hard_link(self, name: str, target: str) -> None:
        # An older file may have another name outside, and a symbolic link means something else in another folder.
        source = _local_name(target)
        if source is None or source not in self._files or self._kind(source) != stat.S_IFREG:
            raise _Refusal("it is a hard link to something that is not a file of this copy")
        with self._replacing(name) as temporary:
            os.link(self._path(source), temporary)
        self._files.add(name)

    def _place_link(self, name: str, target: str) -> None:
        if not _climbs_within(name, target):
            raise _Refusal(_OUTWARD)
        with self._replacing(name) as temporary:
            os.symlink(target, temporary)
            if not self._stays_inside(temporary):
                raise _Refusal(_OUTWARD)
        self._links.append(name)
