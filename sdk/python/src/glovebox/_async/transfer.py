"""What downloads and uploads have in common."""

import contextlib
import functools
import hashlib
import os
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import IO, Any, TypeVar

from .. import _awaiting as system
from .._errors import DataLossError, ResourceExhaustedError
from .._gen.glovebox.v1.file_pb import FileInfo
from .._local import replacing
from .._options import LocalPath
from .._sources import Content
from .link import AsyncLink

Piece = TypeVar("Piece")


async def bounded(pieces: AsyncGenerator[bytes], max_bytes: int | None) -> AsyncGenerator[bytes]:
    size = 0
    async with contextlib.aclosing(pieces):
        async for piece in pieces:
            size += len(piece)
            if max_bytes is not None and size > max_bytes:
                raise ResourceExhaustedError(f"the download is larger than the limit of {max_bytes} bytes (max_bytes)")
            yield piece


async def verified(pieces: AsyncGenerator[bytes], name: str, size: int, sha256: str) -> AsyncGenerator[bytes]:
    """Ends without an error only if the pieces had this size and hash."""
    digest, received = hashlib.sha256(), 0
    async with contextlib.aclosing(pieces):
        async for piece in pieces:
            if (received := received + len(piece)) > size:
                break
            digest.update(piece)
            yield piece
    if received != size or digest.hexdigest() != sha256:
        raise DataLossError(f"{name} should have {size} bytes with SHA-256 {sha256}, but has others; do not use it")


async def collect(pieces: AsyncGenerator[bytes]) -> bytes:
    return b"".join([piece async for piece in pieces])


async def copy(pieces: AsyncGenerator[bytes], file: IO[bytes]) -> None:
    async with contextlib.aclosing(pieces):
        async for piece in pieces:
            await system.offload(functools.partial(file.write, piece))


async def save(pieces: AsyncGenerator[bytes], local: LocalPath, mode: int) -> None:
    with replacing(os.fspath(local), mode) as file:
        await copy(pieces, file)


async def send(
    call: Callable[[AsyncIterator[Piece]], Awaitable[FileInfo]],
    kind: Callable[..., Piece],
    first: dict[str, Any],
    source: system.Source,
) -> FileInfo:
    """Sends `done` only once the source has reported its end, so that a failed read changes nothing."""

    async def messages(pieces: AsyncIterator[bytes]) -> AsyncIterator[Piece]:
        yield kind(**first)
        async for piece in pieces:
            yield kind(data=piece)
        yield kind(done=True)

    async with contextlib.aclosing(system.pieces(source)) as pieces:
        return await call(messages(pieces))


async def send_again(
    link: AsyncLink, source: system.Source, upload: Callable[[], Awaitable[FileInfo]], *, repeatable: bool
) -> FileInfo:
    """Starts a failed upload again if its source can be read again."""
    if isinstance(source, Content):
        return await link.attempt(upload, repeatable=repeatable)
    file: Any = source
    try:
        start = file.tell() if file.seekable() is True else None
    except (AttributeError, OSError):
        start = None
    if start is None:
        return await upload()

    async def from_start() -> FileInfo:
        file.seek(start)
        return await upload()

    return await link.attempt(from_start, repeatable=repeatable)
