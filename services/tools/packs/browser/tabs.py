"""The browser's tabs, as its events describe them."""

import time
from dataclasses import dataclass, field

from devtools import START_SECONDS, Chromium
from exchange import Failure, Json

MAX_NOTES = 20
MAX_DIALOGS = 100


@dataclass
class Tab:
    session: str
    frame: str
    # The document that it shows.
    url: str = "about:blank"
    response: Json = field(default_factory=dict)
    error: str = ""
    loading: bool = False
    # The last answer to a navigation, which is not always shown, and why that one failed.
    next_response: Json = field(default_factory=dict)
    next_error: str = ""
    navigation: str = ""
    requests: set[str] = field(default_factory=set)


class Tabs:
    """Prepares each tab before its page runs, and answers whatever would make one wait."""

    def __init__(self, chromium: Chromium, metrics: Json, *, accept_dialogs: bool, online: bool) -> None:
        self.notes: list[str] = []
        self.last_activity = 0.0
        self._chromium, self._metrics, self._accept = chromium, metrics, accept_dialogs
        self._dialogs = 0
        self._open: dict[str, Tab] = {}
        chromium.listener = self._handle

        def call(method: str, **params: object) -> Json:
            return chromium.call("", method, params, START_SECONDS)

        context = call("Target.createBrowserContext", **({"proxyServer": "direct://"} if online else {}))
        call("Browser.setDownloadBehavior", behavior="deny", eventsEnabled=True, **context)
        call(
            "Target.setAutoAttach",
            autoAttach=True,
            waitForDebuggerOnStart=True,
            flatten=True,
            filter=[{"type": "page"}],
        )
        call("Target.createTarget", url="about:blank", **context)
        chromium.wait(lambda: bool(self._open), START_SECONDS)
        # Once this is answered, the start of a process no longer counts against a page's time.
        chromium.call(self.current.session, "Page.getFrameTree", {}, START_SECONDS)

    @property
    def current(self) -> Tab:
        """The newest tab, which a person would be looking at."""
        if not self._open:
            raise Failure("failed", "the page closed itself")
        return next(reversed(self._open.values()))

    def note(self, text: str) -> None:
        if len(self.notes) < MAX_NOTES and text[:500] not in self.notes:
            self.notes.append(text[:500])

    def _handle(self, session: str, event: str, params: Json) -> None:
        match event:
            case "Target.attachedToTarget":
                self._prepare(Tab(params["sessionId"], params["targetInfo"]["targetId"]))
            case "Target.detachedFromTarget":
                self._open.pop(params["sessionId"], None)
            case "Browser.downloadWillBegin":
                self.note(f"a download was refused: {params['suggestedFilename']}")
            case "Inspector.targetCrashed":
                raise Failure("failed", "the page crashed, perhaps for lack of memory")
            case "Page.fileChooserOpened":
                self.note("a file chooser was dismissed")
            case "Page.javascriptDialogOpening":
                self._answer(session, params)
            case "Fetch.requestPaused":
                refusal = {"requestId": params["requestId"], "errorReason": "Aborted"}
                self._chromium.send(session, "Fetch.failRequest", refusal)
            case _ if session in self._open:
                self._follow(self._open[session], event, params)

    def _answer(self, session: str, dialog: Json) -> None:
        self._dialogs += 1
        if self._dialogs > MAX_DIALOGS:
            raise Failure("limit", f"the page has opened more than {MAX_DIALOGS} dialogs")
        accept = self._accept or dialog["type"] in ("alert", "beforeunload")
        answer = {"accept": accept, "promptText": dialog.get("defaultPrompt", "")}
        self._chromium.send(session, "Page.handleJavaScriptDialog", answer)
        verb = "accepted" if accept else "dismissed"
        self.note(f"{dialog['type']} dialog {verb}: {dialog['message']}")

    def _prepare(self, tab: Tab) -> None:
        if self._open:
            self.note("the page opened a new tab")
        self._open[tab.session] = tab
        self.last_activity = time.monotonic()
        commands: dict[str, Json] = {
            "Page.enable": {},
            "Network.enable": {"maxTotalBufferSize": 0, "maxPostDataSize": 0},
            "Page.setInterceptFileChooserDialog": {"enabled": True},
            "Emulation.setDeviceMetricsOverride": self._metrics,
            "Emulation.setFocusEmulationEnabled": {"enabled": True},
            "Runtime.runIfWaitingForDebugger": {},
        }
        for method, params in commands.items():
            self._chromium.send(tab.session, method, params)

    def _follow(self, tab: Tab, event: str, params: Json) -> None:
        main = params.get("frameId") == tab.frame
        request = params.get("requestId", "")
        match event:
            case "Page.frameStartedLoading" | "Page.frameStoppedLoading" if main:
                tab.loading = event == "Page.frameStartedLoading"
            case "Page.frameNavigated" if params["frame"]["id"] == tab.frame:
                failed_url = params["frame"].get("unreachableUrl")
                tab.url = failed_url or params["frame"]["url"]
                tab.error = (tab.next_error or "no reason is known") if failed_url else ""
                tab.response, tab.next_response = tab.next_response, {}
                tab.requests.clear()
            case "Network.requestWillBeSent" if main:
                tab.requests.add(request)
                if params.get("type") == "Document":
                    tab.navigation, tab.next_response, tab.next_error = request, {}, ""
            case "Network.responseReceived" if main and params["type"] == "Document":
                tab.next_response = params["response"]
            case "Network.loadingFinished" | "Network.loadingFailed":
                tab.requests.discard(request)
                if request == tab.navigation:
                    tab.next_error = params.get("errorText", "")
            case "Page.frameRequestedNavigation" | "Page.windowOpen":
                pass
            case _:
                return
        self.last_activity = time.monotonic()
