"""How to reach an instance: its address, its proxy, and the settings of a socket."""

import base64
import contextlib
import ipaddress
import socket
import ssl
from functools import cached_property
from urllib.parse import unquote, urlsplit

from ._errors import NoInstanceError
from ._instance import Instance

# A run keeps 4 MiB of the output that it has sent, so a stream can resume only if less than that was on its way.
_RECEIVE_BUFFER = 512 << 10
# No call has a timeout, so only these notice a peer that has vanished, in a minute. Each system has some of them.
_VIGILANCE = {
    "TCP_KEEPIDLE": 15,
    "TCP_KEEPALIVE": 15,
    "TCP_KEEPINTVL": 15,
    "TCP_KEEPCNT": 3,
    "TCP_USER_TIMEOUT": 60_000,  # No probe goes out while a request is unacknowledged.
}


class Route:
    def __init__(self, instance: Instance, context: ssl.SSLContext | None) -> None:
        parts = urlsplit(instance.url)
        self.secure = parts.scheme == "https"
        self.origin = f"{parts.scheme}://{parts.netloc}"
        self.authority = parts.netloc
        self.host = parts.hostname or ""
        self.port = parts.port or (443 if self.secure else 80)
        self.first_hop = (self.host, self.port)
        self.proxied = False
        self.proxy_headers: list[tuple[str, str]] = []
        self._context = context
        if not instance.local and not _is_loopback(self.host):
            self._find_proxy(parts.scheme)

    @cached_property
    def context(self) -> ssl.SSLContext:
        return self._context or ssl.create_default_context()

    def _find_proxy(self, scheme: str) -> None:
        from urllib.request import getproxies, proxy_bypass  # Slow to import, and a local instance never needs it.

        setting = getproxies().get(scheme)
        if not setting or proxy_bypass(self.authority):
            return
        proxy = urlsplit(setting if "://" in setting else f"http://{setting}")
        if proxy.scheme != "http" or not proxy.hostname:
            raise NoInstanceError(f"{scheme}_proxy must look like http://HOST:PORT; or add {self.host} to no_proxy")
        self.proxied, self.first_hop = True, (proxy.hostname, proxy.port or 80)
        if proxy.username is not None:
            login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
            self.proxy_headers = [("proxy-authorization", "Basic " + base64.b64encode(login.encode()).decode())]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def new_socket(family: int) -> socket.socket:
    made = socket.socket(family, socket.SOCK_STREAM)
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _VIGILANCE.items():
        with contextlib.suppress(AttributeError, OSError):
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made
