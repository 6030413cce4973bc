"""browser.interact"""

from exchange import Failure, Json, progress, serve
from gestures import click, outcome, press
from page import Page, visit


def take(page: Page, step: Json) -> None:
    match step["action"]:
        case "click":
            point = page.until("point", step["selector"])
            click(page, point["x"], point["y"])
        case "type":
            if page.until("edit", step["selector"], step["text"])["done"]:
                pass
            elif step["text"]:
                page.call("Input.insertText", text=step["text"])
            else:
                press(page, "Delete")
        case "select":
            page.until("select", step["selector"], step["value"])
        case "press":
            if "selector" in step:
                page.until("focus", step["selector"])
            press(page, step["key"])
        case "wait":
            if "selector" in step:
                page.until("box", step["selector"])
            if "text" in step:
                page.until("shows", step["text"])
            page.pause(step.get("ms", 0))
    page.settle()


def call(arguments: Json) -> Json:
    steps = arguments["steps"]
    with visit(arguments) as page:
        # So that a slip in the last step does not leave the first ones done.
        for step in steps:
            if "selector" in step:
                page.ask("box", step["selector"])
        for done, step in enumerate(steps):
            progress(done, len(steps), step["action"])
            try:
                take(page, step)
            except Failure as failure:
                earlier = "; the steps before it were done" if done else ""
                message = f"step {done + 1} ({step['action']}): {failure}{earlier}"
                raise Failure(failure.code, message) from failure
        try:
            return outcome(page, arguments)
        except Failure as failure:
            raise Failure(failure.code, f"all steps were done, but {failure}") from failure


serve(call)
