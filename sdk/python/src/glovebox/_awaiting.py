"""All that the async layer needs of asyncio. `_blocking` has the same names for the sync layer."""

import asyncio
import concurrent.futures
import contextvars
import functools
import inspect
import socket
import threading
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from types import TracebackType
from typing import Any, Generic, ParamSpec, TypeAlias, TypeVar

from . import _sources

P = ParamSpec("P")
T = TypeVar("T")
Opened = TypeVar("Opened", bound=AbstractAsyncContextManager[Any], covariant=True)

Source: TypeAlias = _sources.Source | AsyncIterable[bytes] | AsyncIterable[str]
Lock = asyncio.Lock


async def sleep(seconds: float) -> None:
    await asyncio.sleep(seconds)


async def resolve(host: str, port: int) -> list[Any]:
    try:
        return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
    except socket.gaierror:
        return await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)


# A bare socket, unlike an asyncio stream, belongs to no event loop, so a client serves one loop after another.
async def connect(sock: socket.socket, address: Any) -> None:
    sock.setblocking(False)
    await asyncio.get_running_loop().sock_connect(sock, address)


async def send(sock: socket.socket, data: bytes) -> None:
    await asyncio.get_running_loop().sock_sendall(sock, data)
    await asyncio.sleep(0)


async def receive(sock: socket.socket, size: int) -> bytes:
    # sock_recv yields only if nothing has come, so a steady stream would hold up timeouts and all other tasks.
    await asyncio.sleep(0)
    return await asyncio.get_running_loop().sock_recv(sock, size)


async def within(seconds: float, action: Callable[[], Awaitable[T]]) -> T:
    """Raises TimeoutError if the action takes longer."""
    async with asyncio.timeout(seconds):
        return await action()


async def regardless(seconds: float, action: Callable[[], Awaitable[T]]) -> T:
    """Is `within`, but a cancellation takes effect only afterwards."""
    task = asyncio.ensure_future(within(seconds, action))
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled and not task.cancelled():
        task.exception()
        raise cancelled
    return task.result()


def spawn(action: Callable[[], Coroutine[Any, Any, None]]) -> Callable[[], object]:
    """Starts the action beside the caller, and returns what abandons it."""
    return asyncio.create_task(action()).cancel


async def offload(action: Callable[[], T]) -> T:
    """Does blocking work on local files."""
    return await asyncio.to_thread(action)


async def _on_own_thread(action: Callable[[], T]) -> T:
    """Is for what may block for ever. In the loop's small pool, that would stall other work and the loop's end."""
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(action())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[work], name="glovebox", daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def notify(callback: Callable[[T], object] | None, value: T) -> None:
    if callback and inspect.isawaitable(result := callback(value)):
        await result


async def pieces(source: Source) -> AsyncGenerator[bytes]:
    if isinstance(source, AsyncIterable):
        async for item in source:
            for piece in _sources.split(item):
                yield piece
    elif isinstance(source, _sources.Content):
        for piece in _sources.split(source):
            yield piece
    else:
        blocking = _sources.pieces(source)
        while piece := await _on_own_thread(lambda: next(blocking, b"")):
            yield piece


class Opening(Coroutine[Any, Any, Opened], Generic[Opened]):
    """A coroutine whose result can also be reached by `async with` or, for a stream, by `async for`."""

    def __init__(self, coroutine: Coroutine[Any, Any, Opened]) -> None:
        self._coroutine = coroutine

    def __await__(self) -> Generator[Any, None, Opened]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> Opened:
        self._opened = await self._coroutine
        await self._opened.__aenter__()
        return self._opened

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._opened.__aexit__(kind, error, traceback)

    async def __aiter__(self: Awaitable[AsyncIterable[T]]) -> AsyncIterator[T]:
        async for item in await self:
            yield item


def opening(function: Callable[P, Coroutine[Any, Any, Opened]]) -> Callable[P, Opening[Opened]]:
    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> Opening[Opened]:
        return Opening(function(*args, **kwargs))

    return call
