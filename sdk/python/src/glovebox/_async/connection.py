"""One connection to the API: TCP, perhaps through a proxy's tunnel, perhaps with TLS."""

import contextlib
import functools
import os
import select
import socket
import ssl
import weakref
from collections.abc import Awaitable, Callable
from typing import Self, TypeVar

import h11

from .. import _awaiting as system
from .._errors import GloveboxError, UnavailableError, unsent
from .._route import Route, new_socket

T = TypeVar("T")

_CONNECT_SECONDS = 10
# Python's allocator serves this from the heap. A larger buffer is mapped and unmapped on every read.
_READ_SIZE = 64 << 10


class _NothingYet(Exception):
    """A read would have had to wait."""


class AsyncConnection:
    def __init__(self, sock: socket.socket) -> None:
        self.parser = h11.Connection(h11.CLIENT)
        self._socket = sock
        self._tls: ssl.SSLObject | None = None
        self._waits = True
        weakref.finalize(self, sock.close)  # A client need not be closed.

    @classmethod
    async def open(cls, route: Route) -> Self:
        try:
            connection = cls(await _dial(*route.first_hop))
        except OSError as error:
            place = f"the proxy for {route.origin}" if route.proxied else route.origin
            why = os.strerror(error.errno) if isinstance(error, ConnectionError) and error.errno else str(error)
            raise unsent(
                f"nothing answers at {place} ({why or 'timed out'}); "
                "start Glovebox with `make up` or `sudo glovebox up`, or check GLOVEBOX_URL"
            ) from error
        try:
            if route.secure:
                await connection._secure(route)
        except BaseException:
            connection.close()
            raise
        return connection

    async def send(self, data: bytes) -> None:
        if self._tls:
            self._tls.write(data)
            data = self._outgoing.read()
        await _guarded(lambda: system.send(self._socket, data))

    async def next_event(self) -> h11.Event:
        while True:
            try:
                event = self.parser.next_event()
            except h11.RemoteProtocolError as error:
                raise _broken("it ended early" if self.parser.trailing_data[1] else error) from error
            if isinstance(event, h11.ConnectionClosed):
                raise _broken("it ended early")
            if isinstance(event, h11.Event):
                return event
            self.parser.receive_data(await _guarded(self._receive))

    async def response(self) -> h11.Response:
        while not isinstance(event := await self.next_event(), h11.Response):
            pass
        return event

    async def early_response(self) -> h11.Response | None:
        """Returns the response if it has come already."""
        self._waits = False
        try:
            return await self.response()
        except _NothingYet:
            return None
        finally:
            self._waits = True

    def is_readable(self) -> bool:
        """An idle connection has something to read only if the peer has hung up."""
        if not hasattr(select, "poll"):
            return bool(select.select([self._socket], [], [], 0)[0])
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(0))

    def close(self) -> None:
        self._socket.close()

    async def _secure(self, route: Route) -> None:
        try:
            await system.within(_CONNECT_SECONDS, lambda: self._shake_hands(route))
        except ssl.SSLCertVerificationError as error:
            raise GloveboxError(
                f"the certificate of {route.origin} is not trusted ({error.verify_message}); "
                "name its CA in SSL_CERT_FILE, or pass ssl_context"
            ) from error
        except (OSError, UnavailableError) as error:
            raise unsent(f"no TLS connection to {route.origin}: {str(error) or 'timed out'}") from error

    async def _shake_hands(self, route: Route) -> None:
        if route.proxied:
            await self._tunnel(route)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = route.context.wrap_bio(self._incoming, self._outgoing, server_hostname=route.host)
        await self._drive(self._tls.do_handshake)

    async def _tunnel(self, route: Route) -> None:
        target = f"[{route.host}]:{route.port}" if ":" in route.host else f"{route.host}:{route.port}"
        request = h11.Request(method="CONNECT", target=target, headers=[("host", target), *route.proxy_headers])
        await self.send(self.parser.send(request) + self.parser.send(h11.EndOfMessage()))
        if (reply := await self.response()).status_code // 100 != 2:
            raise UnavailableError(f"the proxy answered {reply.status_code}")
        self.parser = h11.Connection(h11.CLIENT)

    async def _receive(self) -> bytes:
        if not self._tls:
            return await self._read_socket()
        return await self._drive(functools.partial(self._tls.read, _READ_SIZE))

    async def _read_socket(self) -> bytes:
        if not self._waits and not self.is_readable():
            raise _NothingYet
        return await system.receive(self._socket, _READ_SIZE)

    async def _drive(self, step: Callable[[], T]) -> T:
        """Repeats a step of TLS until it has had the bytes that it needs."""
        while True:
            with contextlib.suppress(ssl.SSLWantReadError):
                return step()
            if self._outgoing.pending:
                await system.send(self._socket, self._outgoing.read())
            if data := await self._read_socket():
                self._incoming.write(data)
            else:
                self._incoming.write_eof()


async def _dial(host: str, port: int) -> socket.socket:
    failure = OSError("the name has no address")
    for family, _, _, _, address in await system.resolve(host, port):
        with contextlib.ExitStack() as undo:
            try:
                sock = undo.enter_context(new_socket(family))
                await system.within(_CONNECT_SECONDS, functools.partial(system.connect, sock, address))
            except OSError as error:
                failure = error
                continue
            undo.pop_all()
            return sock
    raise failure


async def _guarded(transfer: Callable[[], Awaitable[T]]) -> T:
    try:
        return await transfer()
    except OSError as error:
        if isinstance(error, TimeoutError) and error.errno is None:  # A caller's deadline, and not the network's.
            raise
        raise _broken(error) from error


def _broken(cause: object) -> UnavailableError:
    return UnavailableError(f"the connection to Glovebox broke: {cause}")
