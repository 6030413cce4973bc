"""browser.screenshot_url"""

from capture import screenshot, shown, whole_page
from exchange import Failure, Json, serve
from page import visit


def call(arguments: Json) -> Json:
    if arguments["full_page"] and "selector" in arguments:
        raise Failure("invalid_arguments", "give `full_page` or `selector`, not both")
    with visit(arguments) as page:
        area = None
        if "selector" in arguments:
            area = page.until("reveal", arguments["selector"])
        elif arguments["full_page"]:
            area = whole_page(page)
        png = screenshot(page, area)
        return page.summary() | shown(arguments, png)


serve(call)
