# Generated from _async/feed.py by sdk/python/generate.py. DO NOT EDIT.
"""A server's stream, over as many connections as it takes."""

import time
from collections.abc import Generator, Iterator, Awaitable, Callable
from typing import Generic, Self, TypeVar, cast

from .._backoff import Backoff
from .._errors import GloveboxError, UnavailableError
from .link import Link

T = TypeVar("T")

# A silent stream that has lasted so many seconds marks the end of an outage.
_HEALTHY_AFTER = 3.0


class Feed(Generic[T]):
    """`connect` opens the stream at the place that its reader has reached."""

    def __init__(self, link: Link, connect: Callable[[], Iterator[T]]) -> None:
        self.resumable = True
        self._link, self._connect = link, connect
        self._stream: Generator[T] | None = None
        self._answered_at: float | None = None
        self._backoff = Backoff()

    def receive(self) -> T:
        """Returns the next message of a stream that has more to send."""
        while (message := self.receive_or_end()) is None:
            self._recover(UnavailableError("the stream ended early"))
        return message

    def receive_or_end(self) -> T | None:
        while True:
            if self._stream is None:
                self._stream, self._answered_at = cast(Generator[T], self._connect()), None
            stream, self._stream = self._stream, None  # Whatever it raises, a cancellation too, also ends it.
            try:
                message = next(stream, None)
            except GloveboxError as error:
                self._recover(error)
                continue
            if message is not None:
                self._stream, self._answered_at = stream, self._answered_at or time.monotonic()
            return message

    def advanced(self) -> None:
        """Notes progress, after which a failure is a new outage."""
        self._backoff.reset()

    def finish(self) -> None:
        """Reads past the last message, which lets the connection be used again."""
        self.resumable = False
        try:
            self.receive_or_end()
        except GloveboxError:
            pass
        finally:
            self.close()

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()

    def _recover(self, error: GloveboxError) -> None:
        if not self.resumable:
            raise error
        if self._answered_at and time.monotonic() - self._answered_at > _HEALTHY_AFTER:
            self._backoff.reset()
        try:
            self._link.pause(self._backoff, error)
        except GloveboxError:
            self._backoff.reset()  # A reader who tries again later gets the whole patience again.
            raise


class Watch(Generic[T]):
    """Things that happen, from the moment that it was returned. It ends only with an error, or when it is closed."""

    def __init__(self, receive: Callable[[], T], close: Callable[[], None]) -> None:
        self._receive, self._close = receive, close
        self._closed = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        if self._closed:
            raise StopIteration
        return self._receive()

    def close(self) -> None:
        self._closed = True
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
