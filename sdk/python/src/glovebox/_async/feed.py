"""A server's stream, over as many connections as it takes."""

import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Generic, Self, TypeVar, cast

from .._backoff import Backoff
from .._errors import GloveboxError, UnavailableError
from .link import AsyncLink

T = TypeVar("T")

# A silent stream that has lasted so many seconds marks the end of an outage.
_HEALTHY_AFTER = 3.0


class AsyncFeed(Generic[T]):
    """`connect` opens the stream at the place that its reader has reached."""

    def __init__(self, link: AsyncLink, connect: Callable[[], AsyncIterator[T]]) -> None:
        self.resumable = True
        self._link, self._connect = link, connect
        self._stream: AsyncGenerator[T] | None = None
        self._answered_at: float | None = None
        self._backoff = Backoff()

    async def receive(self) -> T:
        """Returns the next message of a stream that has more to send."""
        while (message := await self.receive_or_end()) is None:
            await self._recover(UnavailableError("the stream ended early"))
        return message

    async def receive_or_end(self) -> T | None:
        while True:
            if self._stream is None:
                self._stream, self._answered_at = cast(AsyncGenerator[T], self._connect()), None
            stream, self._stream = self._stream, None  # Whatever it raises, a cancellation too, also ends it.
            try:
                message = await anext(stream, None)
            except GloveboxError as error:
                await self._recover(error)
                continue
            if message is not None:
                self._stream, self._answered_at = stream, self._answered_at or time.monotonic()
            return message

    def advanced(self) -> None:
        """Notes progress, after which a failure is a new outage."""
        self._backoff.reset()

    async def finish(self) -> None:
        """Reads past the last message, which lets the connection be used again."""
        self.resumable = False
        try:
            await self.receive_or_end()
        except GloveboxError:
            pass
        finally:
            await self.close()

    async def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            await stream.aclose()

    async def _recover(self, error: GloveboxError) -> None:
        if not self.resumable:
            raise error
        if self._answered_at and time.monotonic() - self._answered_at > _HEALTHY_AFTER:
            self._backoff.reset()
        try:
            await self._link.pause(self._backoff, error)
        except GloveboxError:
            self._backoff.reset()  # A reader who tries again later gets the whole patience again.
            raise


class AsyncWatch(Generic[T]):
    """Things that happen, from the moment that it was returned. It ends only with an error, or when it is closed."""

    def __init__(self, receive: Callable[[], Awaitable[T]], close: Callable[[], Awaitable[None]]) -> None:
        self._receive, self._close = receive, close
        self._closed = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if self._closed:
            raise StopAsyncIteration
        return await self._receive()

    async def close(self) -> None:
        self._closed = True
        await self._close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
