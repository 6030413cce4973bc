"""The page that a call is about: loading it, waiting for it, and asking it things."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from devtools import Chromium, Refused
from exchange import Failure, Json
from tabs import Tabs

SCRIPT = Path(__file__).with_name("page.js").read_text()
WEB = ("http://", "https://")

# A loaded page has settled once it has had no request for this long, or has had time enough.
QUIET_SECONDS = 0.25
SETTLE_SECONDS = 3
# A page may take this much longer than a wait to answer a command.
GRACE_SECONDS = 10


class Page:
    """Whichever tab is in front."""

    def __init__(self, chromium: Chromium, arguments: Json, *, online: bool) -> None:
        self.chromium = chromium
        self.seconds: float = arguments["timeout_seconds"]
        self.width: int = arguments.get("width", 1280)
        self.height: int = arguments.get("height", 800)
        metrics = {"width": self.width, "height": self.height}
        self.tabs = Tabs(
            chromium,
            metrics | {"deviceScaleFactor": 1, "mobile": False},
            accept_dialogs=arguments.get("accept_dialogs", False),
            online=online,
        )

    def call(self, method: str, seconds: float = 0, /, **params: object) -> Json:
        patience = max(seconds, self.seconds + GRACE_SECONDS)
        end = time.monotonic() + patience
        while True:
            try:
                return self.chromium.call(self.tabs.current.session, method, params, patience)
            except Refused as refusal:
                # Between two documents a tab takes no command.
                if "Not attached to an active page" not in str(refusal) or time.monotonic() >= end:
                    raise
                self.pause(50)

    def ask(self, name: str, *values: object) -> Any:
        """Call a function of page.js, where the page's own scripts cannot change it.

        The values travel as data, and are never part of any source.
        """
        for tries_left in (2, 1, 0):
            try:
                # A world without a name would be made anew for each question.
                world = self.call("Page.createIsolatedWorld", frameId=self.tabs.current.frame, worldName="glovebox")
                reply = self.call(
                    "Runtime.callFunctionOn",
                    functionDeclaration=SCRIPT,
                    arguments=[{"value": value} for value in (name, *values)],
                    returnByValue=True,
                    **world,
                )
                break
            except Refused:
                # The page went elsewhere meanwhile.
                if not tries_left:
                    raise
                self.settle()
        if "exceptionDetails" in reply:
            raise Failure("failed", f"the page cannot be read: {reply['result'].get('description')}")
        answer = reply["result"]["value"]
        if "invalid" in answer:
            raise Failure("invalid_arguments", answer["invalid"])
        return answer

    def until(self, name: str, *values: object) -> Any:
        """Ask until the answer no longer says what is missing."""
        end = time.monotonic() + self.seconds
        while "missing" in (answer := self.ask(name, *values)):
            if time.monotonic() >= end:
                self.check()
                raise Failure("not_found", f"{answer['missing']}, after {self.seconds:g} s")
            self.pause(100)
        return answer

    def pause(self, milliseconds: int) -> None:
        self.chromium.wait(lambda: False, milliseconds / 1000)

    def go(self, url: str) -> None:
        try:
            reply = self.call("Page.navigate", url=url)
            # The sandbox's interface is new, and the kernel may announce it late.
            if reply.get("errorText") == "net::ERR_NETWORK_CHANGED":
                self.chromium.wait(lambda: not self.tabs.current.loading, self.seconds)
                reply = self.call("Page.navigate", url=url)
        except Refused as refusal:
            raise Failure("invalid_arguments", "the browser cannot read this URL") from refusal
        if reply.get("isDownload"):
            raise Failure("failed", f"{url} is a download, not a page")
        if reply.get("errorText") == "net::ERR_ABORTED":
            raise Failure("failed", f"{url} answered with no page")
        tab = self.tabs.current
        self.chromium.wait(lambda: tab.url != "about:blank", self.seconds + GRACE_SECONDS)
        self.settle()

    def settle(self) -> None:
        """Wait for what has begun to load. A page that never finishes is taken as it is."""
        tabs = self.tabs
        tabs.last_activity = time.monotonic()

        def quiet() -> bool:
            idle = time.monotonic() - tabs.last_activity
            return not tabs.current.requests and idle >= QUIET_SECONDS

        end = time.monotonic() + self.seconds
        while True:
            if not self.chromium.wait(lambda: not tabs.current.loading, end - time.monotonic()):
                tabs.note(f"the page was stopped, still loading after {self.seconds:g} s")
                self.call("Page.stopLoading")
                self.call("Runtime.terminateExecution")
                break
            self.chromium.wait(lambda: tabs.current.loading or quiet(), SETTLE_SECONDS)
            if not tabs.current.loading:
                break
        self.check()

    def check(self) -> None:
        """Fail unless the tab shows a page that a web server sent."""
        tab = self.tabs.current
        url = tab.url[:300]
        headers = {name.lower(): value for name, value in tab.response.get("headers", {}).items()}
        if reason := headers.get("glovebox-denied"):
            raise Failure("failed", f"egress denied the page {url}: {reason}")
        if reason := headers.get("glovebox-error"):
            raise Failure("failed", f"egress could not fetch the page {url}: {reason}")
        if tab.error == "net::ERR_UNSAFE_REDIRECT" or not tab.url.startswith(WEB):
            raise Failure("failed", f"the page leads to an address that is not http or https: {url}")
        if tab.error and tab.response:
            status = tab.response["status"]
            raise Failure("failed", f"{url} answered with status {status} and no page")
        if tab.error:
            raise Failure("failed", f"cannot load {url}: {tab.error}")
        if tab.response.get("mimeType") == "application/pdf":
            raise Failure("failed", f"{url} is a PDF file, not a page")

    def summary(self) -> Json:
        """Return what every result says of the page."""
        answer: Json = self.ask("summary")
        self.check()
        status = self.tabs.current.response.get("status", 0)
        return answer | {"status": status, "notes": self.tabs.notes}


@contextlib.contextmanager
def blank(arguments: Json, *, online: bool) -> Iterator[Page]:
    with contextlib.closing(Chromium()) as chromium:
        yield Page(chromium, arguments, online=online)


@contextlib.contextmanager
def visit(arguments: Json) -> Iterator[Page]:
    """Load `url`, and wait as `wait_for` and `wait_ms` say."""
    if not arguments["url"].lower().startswith(WEB):
        raise Failure("invalid_arguments", "`url` must start with http:// or https://")
    with blank(arguments, online=True) as page:
        page.go(arguments["url"])
        if "wait_for" in arguments:
            page.until("box", arguments["wait_for"])
        page.pause(arguments.get("wait_ms", 0))
        yield page
