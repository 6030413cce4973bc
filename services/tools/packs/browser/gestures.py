"""The mouse and the keyboard, as a page sees a person use them."""

import contextlib
from collections.abc import Iterator

from capture import screenshot, shown
from devtools import Refused
from exchange import Json
from page import Page

# Virtual key codes, which older pages read.
KEYS = {
    "Backspace": 8,
    "Tab": 9,
    "Enter": 13,
    "Escape": 27,
    "Space": 32,
    "PageUp": 33,
    "PageDown": 34,
    "End": 35,
    "Home": 36,
    "ArrowLeft": 37,
    "ArrowUp": 38,
    "ArrowRight": 39,
    "ArrowDown": 40,
    "Delete": 46,
}
TYPED = {"Enter": "\r", "Space": " "}


@contextlib.contextmanager
def _may_close(page: Page) -> Iterator[None]:
    """A tab that a gesture closes does not acknowledge it."""
    tab = page.tabs.current
    try:
        yield
    except Refused:
        if not page.chromium.wait(lambda: page.tabs.current is not tab, 1):
            raise


def click(page: Page, x: float, y: float) -> None:
    with _may_close(page):
        page.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in ("mousePressed", "mouseReleased"):
            page.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)


def press(page: Page, name: str) -> None:
    key = {"key": " " if name == "Space" else name, "code": name}
    with _may_close(page):
        for kind in ("keyDown", "keyUp"):
            page.call(
                "Input.dispatchKeyEvent",
                type=kind,
                text=TYPED.get(name, "") if kind == "keyDown" else "",
                windowsVirtualKeyCode=KEYS[name],
                **key,
            )


def outcome(page: Page, arguments: Json) -> Json:
    """Return the page as the gestures left it."""
    result: Json = page.ask("text", arguments["max_chars"])
    if arguments["screenshot"]:
        result |= shown(arguments, screenshot(page))
    return result | page.summary()
