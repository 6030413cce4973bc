# Generated from _async/http.py by sdk/python/generate.py. DO NOT EDIT.
"""The HTTP client under the generated ones, in place of connectrpc's default.

That one waits in native code, where Ctrl-C goes unheard, hangs in a forked child, and cannot bound a socket's buffer.
"""

import collections
import contextlib
import os
import time
from collections.abc import Iterator, Awaitable, Callable
from typing import Self, TypeVar

import h11
from pyqwest import FullResponse, Headers

from .. import _blocking as system
from .._errors import FailedPreconditionError, GloveboxError, UnavailableError, from_code
from .._route import Route
from .connection import Connection

T = TypeVar("T")

_MAX_IDLE = 64
# Less than the 60 after which the usual proxies hang up, perhaps just as a request is on its way.
_IDLE_SECONDS = 50
_FLUSH_SIZE = 64 << 10
_ENVELOPE_HEAD = 5
_END_OF_STREAM = 0b10
# What a status means when it comes from a proxy, or from some other server.
_FOREIGN_CODES = {401: "unauthenticated", 403: "permission_denied"} | dict.fromkeys((429, 502, 503, 504), "unavailable")


class Http:
    """Sends requests over HTTP/1.1, with the key, and keeps connections for the next. It follows no redirect."""

    def __init__(self, route: Route, key: str) -> None:
        self.reached = False
        """Whether the API has ever accepted a connection."""
        self.route = route
        self._forwarded = route.proxied and not route.secure
        self._headers = [("host", route.authority), ("authorization", f"Bearer {key}")]
        if self._forwarded:
            self._headers += route.proxy_headers
        # A deque needs no lock, which a fork could copy while it is held.
        self._idle: collections.deque[tuple[Connection, int, float]] = collections.deque(maxlen=_MAX_IDLE)
        self._closed = False

    def stream(
        self,
        method: str,
        url: str,
        headers: Headers,
        content: bytes | Iterator[bytes],
        timeout: float | None = None,
    ) -> "Exchange":
        target = url if self._forwarded else url.removeprefix(self.route.origin)
        # `identity` is every encoding's default, and each header costs time.
        lines = self._headers + [line for line in headers.items() if line[1] != "identity" or "encoding" not in line[0]]

        def head(length: int | None) -> h11.Request:
            framing = ("transfer-encoding", "chunked") if length is None else ("content-length", str(length))
            return h11.Request(method=method, target=target, headers=[*lines, framing])

        return Exchange(self, head, content, timeout)

    def post(self, url: str, headers: Headers, content: bytes, timeout: float | None = None) -> FullResponse:
        with self.stream("POST", url, headers, content, timeout) as exchange:
            return exchange.whole()

    def get(self, url: str, headers: Headers, timeout: float | None = None) -> FullResponse:
        with self.stream("GET", url, headers, b"", timeout) as exchange:
            return exchange.whole()

    def take(self) -> Connection:
        if self._closed:
            raise FailedPreconditionError("the client is closed")
        with contextlib.suppress(IndexError):
            while True:
                connection, owner, since = self._idle.pop()
                if owner == os.getpid() and time.monotonic() - since < _IDLE_SECONDS and not connection.is_readable():
                    return connection
                connection.close()
        connection = Connection.open(self.route)
        self.reached = True
        return connection

    def keep(self, connection: Connection) -> None:
        if self._closed or not connection.parser.our_state == connection.parser.their_state == h11.DONE:
            connection.close()
            return
        connection.parser.start_next_cycle()
        self._idle.append((connection, os.getpid(), time.monotonic()))

    def close(self) -> None:
        self._closed = True
        self._idle.clear()


class Exchange:
    """One request, and its response as connectrpc reads it."""

    def __init__(
        self,
        http: Http,
        head: Callable[[int | None], h11.Request],
        content: bytes | Iterator[bytes],
        timeout: float | None,
    ) -> None:
        self._http, self._head, self._content = http, head, content
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._sent = False
        self.trailers = Headers()

    def __enter__(self) -> Self:
        self._connection = self._bounded(self._http.take)
        try:
            response = self._bounded(self._ask)
            self.status = response.status_code
            self.headers = Headers([(name.decode(), value.decode("latin-1")) for name, value in response.headers])
            if not self.headers.get("content-type", "").startswith("application/"):
                raise self._foreign(response)
        except BaseException:
            self._connection.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._sent:
            self._http.keep(self._connection)
        else:
            self._connection.close()

    def whole(self) -> FullResponse:
        parts = []
        while data := self._read():
            parts.append(data)
        return FullResponse(self.status, self.headers, b"".join(parts), self.trailers)

    @property
    def content(self) -> Iterator[bytes]:
        """Fails unless a stream has its last envelope, since a proxy may end a response that was cut off cleanly."""
        head, left, ended = b"", 0, self.status != 200
        while data := self._read():
            position = 0
            while position < len(data):
                if left:
                    step = min(left, len(data) - position)
                    left -= step
                else:
                    step = _ENVELOPE_HEAD - len(head)
                    if len(head := head + data[position : position + step]) == _ENVELOPE_HEAD:
                        ended |= bool(head[0] & _END_OF_STREAM)
                        head, left = b"", int.from_bytes(head[1:])
                position += step
            yield data
        if self.status == 200 and (left or not ended):
            raise UnavailableError("the stream ended early")

    def _read(self) -> bytes:
        event = self._bounded(self._connection.next_event)
        return bytes(event.data) if isinstance(event, h11.Data) else b""

    def _ask(self) -> h11.Response:
        return self._send() or self._connection.response()

    def _foreign(self, response: h11.Response) -> GloveboxError:
        code = _FOREIGN_CODES.get(self.status, "unknown")
        said = f"{self.status} {response.reason.decode('latin-1')}".strip()
        if place := self.headers.get("location"):
            said += f" to {place!r}"
        advice = "" if code == "unavailable" else "; check GLOVEBOX_URL, and any proxy on the way"
        return from_code(code, f"something other than Glovebox answered at {self._http.route.origin} ({said}){advice}")

    def _send(self) -> h11.Response | None:
        """What is small goes in one write, with its length. A response that comes early ends an upload."""
        parser, data = self._connection.parser, b""
        if isinstance(self._content, bytes):
            data = self._content
        else:
            for more in self._content:
                if len(data := data + more) >= _FLUSH_SIZE:
                    head = parser.send(self._head(None)) if parser.our_state is h11.IDLE else b""
                    if not self._flush(head + parser.send(h11.Data(data))):
                        return None
                    if response := self._connection.early_response():
                        return response
                    data = b""
        head = parser.send(self._head(len(data))) if parser.our_state is h11.IDLE else b""
        body = parser.send(h11.Data(data)) if data else b""
        self._sent = self._flush(head + body + parser.send(h11.EndOfMessage()))
        return None

    def _flush(self, data: bytes) -> bool:
        try:
            self._connection.send(data)
        except UnavailableError:
            return False  # The API hangs up on an upload that it refuses, and its answer says why.
        return True

    def _bounded(self, action: Callable[[], T]) -> T:
        if self._deadline is None:
            return action()
        return system.within(self._deadline - time.monotonic(), action)
