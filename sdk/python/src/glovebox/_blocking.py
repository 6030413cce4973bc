"""What `_awaiting` is to the async layer, for the sync one."""

import socket
import threading
import time
from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from . import _sources

T = TypeVar("T")

Source: TypeAlias = _sources.Source
Lock = threading.Lock

_deadline: ContextVar[float | None] = ContextVar("glovebox_deadline", default=None)


def _time_left() -> float | None:
    if (deadline := _deadline.get()) is None:
        return None
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _bounded(sock: socket.socket) -> socket.socket:
    if (left := _time_left()) != sock.gettimeout():
        sock.settimeout(left)
    return sock


def sleep(seconds: float) -> None:
    time.sleep(min(seconds, _time_left() or seconds))
    _time_left()


def resolve(host: str, port: int) -> list[Any]:
    return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)


def connect(sock: socket.socket, address: Any) -> None:
    _bounded(sock).connect(address)


def send(sock: socket.socket, data: bytes) -> None:
    _bounded(sock).sendall(data)


def receive(sock: socket.socket, size: int) -> bytes:
    return _bounded(sock).recv(size)


def within(seconds: float, action: Callable[[], T]) -> T:
    token = _deadline.set(time.monotonic() + min(seconds, _time_left() or seconds))
    try:
        return action()
    finally:
        _deadline.reset(token)


def regardless(seconds: float, action: Callable[[], T]) -> T:
    """A second Ctrl-C does end it."""
    return within(seconds, action)


def spawn(action: Callable[[], None]) -> Callable[[], object]:
    """A thread cannot be stopped, so one that is blocked in a read is left behind."""
    threading.Thread(target=action, name="glovebox", daemon=True).start()
    return lambda: None


def offload(action: Callable[[], T]) -> T:
    return action()


def notify(callback: Callable[[T], object] | None, value: T) -> None:
    if callback:
        callback(value)


def pieces(source: Source) -> Generator[bytes]:
    return _sources.pieces(source)


def opening(function: T) -> T:
    return function
