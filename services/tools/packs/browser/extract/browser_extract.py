"""browser.extract"""

from exchange import Json, serve
from page import visit

MAX_ELEMENTS = 500


def call(arguments: Json) -> Json:
    with visit(arguments) as page:
        content: Json = page.until(
            "extract",
            arguments.get("selector", ""),
            arguments.get("attributes", []),
            arguments["max_chars"],
            MAX_ELEMENTS,
            arguments["max_links"],
        )
        return page.summary() | content


serve(call)
