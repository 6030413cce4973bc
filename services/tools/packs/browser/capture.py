"""Pictures and prints of a page."""

import base64
import struct

from exchange import MAX_FILE, MAX_MEDIA, MIB, Failure, Json, deliver, media
from page import Page

MAX_SIDE = 16384
MAX_PIXELS = 24_000_000
RENDER_SECONDS = 90

# Width and height in inches.
PAPERS = {"a4": (8.27, 11.69), "a3": (11.69, 16.54), "letter": (8.5, 11), "legal": (8.5, 14)}


def screenshot(page: Page, area: Json | None = None) -> bytes:
    """Return a PNG of the viewport, or of an area of the document."""
    options: Json = {}
    if area:
        x, y = max(0, round(area["x"])), max(0, round(area["y"]))
        whole = round(area["x"] + area["width"]) - x, round(area["y"] + area["height"]) - y
        if min(whole) < 1:
            raise Failure("not_found", "the element covers no pixel of the page")
        width = min(whole[0], MAX_SIDE)
        height = min(whole[1], MAX_SIDE, MAX_PIXELS // width)
        if (width, height) != whole:
            page.tabs.note(f"the picture is cut from {whole[0]}x{whole[1]} to {width}x{height}")
        clip = {"x": x, "y": y, "width": width, "height": height, "scale": 1}
        options = {"clip": clip, "captureBeyondViewport": True}
    return base64.b64decode(page.call("Page.captureScreenshot", RENDER_SECONDS, **options)["data"])


def whole_page(page: Page) -> Json:
    area: Json = page.call("Page.getLayoutMetrics")["cssContentSize"]
    return area


def shown(arguments: Json, png: bytes) -> Json:
    """Return the part of a result that holds a screenshot. One too large to show is an artifact."""
    width, height = struct.unpack(">II", png[16:24])
    result: Json = {"width": width, "height": height}
    if len(png) <= MAX_MEDIA:
        result |= media("screenshot.png", "image/png", png)
    if len(png) > MAX_MEDIA or "output_path" in arguments:
        result |= deliver(arguments, "screenshot.png", png)
    return result


def print_pdf(page: Page, arguments: Json) -> bytes:
    width, height = PAPERS[arguments["paper"]]
    stream = page.call(
        "Page.printToPDF",
        RENDER_SECONDS,
        paperWidth=width,
        paperHeight=height,
        landscape=arguments["landscape"],
        printBackground=arguments.get("background", True),
        transferMode="ReturnAsStream",
    )["stream"]
    pdf = bytearray()
    while len(pdf) <= MAX_FILE:
        part = page.call("IO.read", handle=stream, size=MIB)
        pdf += base64.b64decode(part["data"]) if part["base64Encoded"] else part["data"].encode()
        if part["eof"]:
            return bytes(pdf)
    raise Failure("limit", f"the PDF is larger than {MAX_FILE // MIB} MiB")
