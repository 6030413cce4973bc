# Generated from _async/transfer.py by sdk/python/generate.py. DO NOT EDIT.
"""What downloads and uploads have in common."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Generator, Iterator, Awaitable, Callable
from typing import IO, Any, TypeVar

from .. import _blocking as system
from .._errors import DataLossError, ResourceExhaustedError
from .._gen.glovebox.v1.file_pb import FileInfo
from .._local import replacing
from .._options import LocalPath
from .._sources import Content
from .link import Link

Piece = TypeVar("Piece")


def bounded(pieces: Generator[bytes], max_bytes: int | None) -> Generator[bytes]:
    size = 0
    with contextlib.closing(pieces):
        for piece in pieces:
            size += len(piece)
            if max_bytes is not None and size > max_bytes:
                raise ResourceExhaustedError(f"the download is larger than the limit of {max_bytes} bytes (max_bytes)")
            yield piece


def verified(pieces: Generator[bytes], name: str, size: int, sha256: str) -> Generator[bytes]:
    """Ends without an error only if the pieces had this size and hash."""
    digest, received = hashlib.sha256(), 0
    with contextlib.closing(pieces):
        for piece in pieces:
            if (received := received + len(piece)) > size:
                break
            digest.update(piece)
            yield piece
    if received != size or digest.hexdigest() != sha256:
        raise DataLossError(f"{name} should have {size} bytes with SHA-256 {sha256}, but has others; do not use it")


def collect(pieces: Generator[bytes]) -> bytes:
    return b"".join([piece for piece in pieces])


def copy(pieces: Generator[bytes], file: IO[bytes]) -> None:
    with contextlib.closing(pieces):
        for piece in pieces:
            system.offload(functools.partial(file.write, piece))


def save(pieces: Generator[bytes], local: LocalPath, mode: int) -> None:
    with replacing(os.fspath(local), mode) as file:
        copy(pieces, file)


def send(
    call: Callable[[Iterator[Piece]], FileInfo],
    kind: Callable[..., Piece],
    first: dict[str, Any],
    source: system.Source,
) -> FileInfo:
    """Sends `done` only once the source has reported its end, so that a failed read changes nothing."""

    def messages(pieces: Iterator[bytes]) -> Iterator[Piece]:
        yield kind(**first)
        for piece in pieces:
            yield kind(data=piece)
        yield kind(done=True)

    with contextlib.closing(system.pieces(source)) as pieces:
        return call(messages(pieces))


def send_again(
    link: Link, source: system.Source, upload: Callable[[], FileInfo], *, repeatable: bool
) -> FileInfo:
    """Starts a failed upload again if its source can be read again."""
    if isinstance(source, Content):
        return link.attempt(upload, repeatable=repeatable)
    file: Any = source
    try:
        start = file.tell() if file.seekable() is True else None
    except (AttributeError, OSError):
        start = None
    if start is None:
        return upload()

    def from_start() -> FileInfo:
        file.seek(start)
        return upload()

    return link.attempt(from_start, repeatable=repeatable)
