"""Chromium, and the DevTools protocol over its pipe."""

import contextlib
import fcntl
import json
import os
import select
import signal
import time
from collections.abc import Callable
from pathlib import Path

from exchange import MIB, Failure, Json

# A call's work ends before its sandbox does, so that the error can say what was slow.
CALL_SECONDS = 280
START_SECONDS = 180
MAX_MESSAGE = 128 * MIB
LOG = Path("/tmp/chromium.log")

# No flag depends on a call. The template's launcher adds those that every Chromium needs there.
FLAGS = [
    "--remote-debugging-pipe",
    "--user-data-dir=/tmp/chromium",
    "--no-startup-window",
    "--no-first-run",
    "--hide-scrollbars",
    "--mute-audio",
    "--force-color-profile=srgb",
    "--password-store=basic",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-field-trial-config",
    "--disable-back-forward-cache",
    # Each process costs time to start, and without Chromium's own sandbox it shields nothing.
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
    # These would make requests in a page's own context, or start processes for nothing.
    "--disable-features=AutofillServerCommunication,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "OptimizationHints,Translate,MediaRouter,PreconnectToSearch,SpareRendererForSitePerProcess,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton",
    # Chromium's own calls go to a proxy that has no address. Pages get a context without it.
    "--proxy-server=nowhere.invalid:1",
    "--host-resolver-rules=MAP nowhere.invalid ~NOTFOUND",
]


class Refused(Failure):
    """Chromium answered a command with an error."""

    def __init__(self, method: str, reason: str) -> None:
        super().__init__("failed", f"the browser refused {method}: {reason}")


class Chromium:
    """One browser. Events reach `listener` while a method waits; it may only `send`."""

    def __init__(self) -> None:
        self.listener: Callable[[str, str, Json], None] = lambda session, event, params: None
        self._end = time.monotonic() + CALL_SECONDS
        self._sent = 0
        self._replies: dict[int, Json | None] = {}
        self._incoming = bytearray()
        self._outgoing = bytearray()
        commands, self._commands = os.pipe()
        self._messages, messages = os.pipe()
        # Out of the way of descriptors 3 and 4, where Chromium looks for them.
        theirs = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 10) for fd in (commands, messages)]
        actions = [
            (os.POSIX_SPAWN_OPEN, 1, str(LOG), os.O_WRONLY | os.O_CREAT, 0o600),
            (os.POSIX_SPAWN_DUP2, 1, 2),
            (os.POSIX_SPAWN_DUP2, theirs[0], 3),
            (os.POSIX_SPAWN_DUP2, theirs[1], 4),
        ]
        self._pid = os.posix_spawnp("chromium", ["chromium", *FLAGS], os.environ, file_actions=actions, setpgroup=0)
        for fd in (commands, messages, *theirs):
            os.close(fd)
        os.set_blocking(self._commands, False)

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)

    def send(self, session: str, method: str, params: Json) -> int:
        """Queue a command, for the browser itself if `session` is empty."""
        self._sent += 1
        command = {"id": self._sent, "method": method, "params": params}
        if session:
            command["sessionId"] = session
        self._outgoing += json.dumps(command).encode() + b"\0"
        return self._sent

    def call(self, session: str, method: str, params: Json, seconds: float) -> Json:
        """Send a command, and return its result."""
        number = self.send(session, method, params)
        self._replies[number] = None
        self.wait(lambda: self._replies[number] is not None, seconds)
        reply = self._replies.pop(number)
        if reply is None:
            who = "the page" if session else "the browser"
            raise Failure("timeout", f"{who} did not answer within {seconds:g} seconds")
        if "error" in reply:
            raise Refused(method, reply["error"].get("message", ""))
        result: Json = reply["result"]
        return result

    def wait(self, done: Callable[[], bool], seconds: float) -> bool:
        """Handle events until `done`, and report whether that came in time."""
        end = time.monotonic() + seconds
        while not done():
            now = time.monotonic()
            if now >= self._end:
                raise Failure("timeout", f"the call has used up its {CALL_SECONDS} seconds")
            if now >= end:
                return False
            self._exchange(min(end - now, 0.05))
        return True

    def _exchange(self, seconds: float) -> None:
        writers = [self._commands] if self._outgoing else []
        readable, writable, _ = select.select([self._messages], writers, [], seconds)
        if writable:
            try:
                del self._outgoing[: os.write(self._commands, self._outgoing[: 64 << 10])]
            except BrokenPipeError:
                raise _ended() from None
        if not readable:
            return
        data = os.read(self._messages, MIB)
        if not data:
            raise _ended()
        self._incoming += data
        if len(self._incoming) > MAX_MESSAGE:
            raise Failure("limit", f"the page gave more than {MAX_MESSAGE // MIB} MiB at once")
        if b"\0" not in data:
            return
        *whole, self._incoming = self._incoming.split(b"\0")
        for text in whole:
            message = json.loads(text.decode(errors="replace"))
            if "method" in message:
                self.listener(message.get("sessionId", ""), message["method"], message["params"])
            elif message.get("id") in self._replies:
                self._replies[message["id"]] = message


def _ended() -> Failure:
    said = LOG.read_text(errors="replace").strip()[-400:]
    return Failure("failed", f"the browser ended, perhaps for lack of memory; it last said: {said}")
