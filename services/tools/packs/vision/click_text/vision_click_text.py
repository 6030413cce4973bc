"""vision.click_text"""

import json

from capture import screenshot
from exchange import Failure, Json, progress, serve
from gestures import click, outcome
from page import Page, visit
from pictures import decode
from words import Line, Word, check_wanted, find, read, similar


def search(page: Page, text: str, screens: int) -> list[Word]:
    """Scroll to the first screen that shows the text, and return its places there."""
    seen: list[Line] = []
    for screen in range(screens):
        # Screens overlap, so that no line is cut in both.
        if screen and not page.ask("scroll", page.height * 4 // 5)["moved"]:
            break
        progress(screen, screens, "reading the page")
        lines = read(decode(screenshot(page)), "screen")
        if matches := list(find(lines, text)):
            return matches
        seen += lines
    nearest = similar(seen, text)
    hint = f"; the nearest are {json.dumps(nearest)}" if nearest else ""
    raise Failure("not_found", f"the page does not show {json.dumps(text)}{hint}")


def choose(matches: list[Word], occurrence: int | None) -> Word:
    if occurrence is None and len(matches) > 1:
        places = ", ".join(str(match.center) for match in matches[:20])
        raise Failure(
            "invalid_arguments",
            f"the text is at {len(matches)} places: {places}. Nothing was clicked; set `occurrence`",
        )
    if occurrence and occurrence > len(matches):
        raise Failure("not_found", f"`occurrence` is {occurrence}, of {len(matches)} on the screen")
    return matches[(occurrence or 1) - 1]


def call(arguments: Json) -> Json:
    check_wanted(arguments["text"])
    with visit(arguments) as page:
        matches = search(page, arguments["text"], arguments["max_screens"])
        match = choose(matches, arguments.get("occurrence"))
        try:
            click(page, *match.center)
            page.settle()
            return outcome(page, arguments) | {"clicked": match.json()}
        except Failure as failure:
            raise Failure(failure.code, f"the text was clicked, but {failure}") from failure


serve(call)
