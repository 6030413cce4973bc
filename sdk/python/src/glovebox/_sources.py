"""Cuts what a caller uploads or types into the pieces that one message holds."""

import io
import os
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import IO, TypeAlias

PIECE_SIZE = 256 << 10

Content: TypeAlias = str | bytes | bytearray | memoryview
Source: TypeAlias = Content | IO[bytes] | IO[str] | Iterable[bytes] | Iterable[str]


def as_bytes(content: Content) -> bytes:
    if isinstance(content, str):
        return content.encode()
    if not isinstance(content, Content):
        raise TypeError(f"expected bytes or text, not {type(content).__name__}")
    return bytes(content)


def split(content: Content) -> Generator[bytes]:
    data = as_bytes(content)
    for start in range(0, len(data), PIECE_SIZE):
        yield data[start : start + PIECE_SIZE]


def _reader(source: object) -> Callable[[int], Content | None] | None:
    """Returns a way to read a file that does not wait for a pipe to fill a piece. Text from a pipe goes by lines."""
    if isinstance(source, io.RawIOBase) or (isinstance(source, io.TextIOBase) and source.seekable()):
        return source.read
    return getattr(source, "read1", None)


def _is_pipe(file: io.BufferedReader) -> bool:
    return os.name == "posix" and isinstance(file.raw, io.FileIO) and not file.seekable()


def _take_buffered(file: io.BufferedReader) -> bytes:
    """Empties a buffer without waiting for more."""
    blocking = os.get_blocking(file.fileno())
    try:
        os.set_blocking(file.fileno(), False)
        return file.read1()
    finally:
        os.set_blocking(file.fileno(), blocking)


def pieces(source: Source) -> Generator[bytes]:
    """Yields no empty piece."""
    if isinstance(source, Content):
        yield from split(source)
    elif isinstance(source, io.BufferedReader) and _is_pipe(source):
        # A read that is left waiting would hold the buffer's lock, which stalls `close` and aborts Python's exit.
        yield from split(_take_buffered(source))
        yield from pieces(source.raw)
    elif read := _reader(source):
        while data := read(PIECE_SIZE):
            yield from split(data)
        if data is None:
            raise BlockingIOError("the file does not wait for data, so its end cannot be told; make it blocking")
    elif isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise TypeError(f"expected bytes, text, an open file or an iterable of bytes, not {type(source).__name__}")
    else:
        for item in source:
            yield from split(item)
