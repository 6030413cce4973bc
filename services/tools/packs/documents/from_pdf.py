"""Reading a PDF file, with Poppler."""

import re
from pathlib import Path

from blocks import Block, Document, Span
from exchange import Failure, progress
from programs import Ended, run

FILE = "/tmp/document.pdf"
MAX_PAGES = 2000
MAX_SCANNED = 20
PROPERTIES = {
    "Title": "title",
    "Author": "author",
    "Subject": "subject",
    "Keywords": "keywords",
    "CreationDate": "created",
    "ModDate": "modified",
}


class Pdf:
    def __init__(self, data: bytes) -> None:
        Path(FILE).write_bytes(data)
        self.document = Document()
        self.count = 0
        for line in _text(run("pdfinfo", "-isodates", FILE)).split("\n"):
            name, _, value = line.partition(":")
            if name in PROPERTIES:
                self.document.describe(PROPERTIES[name], value)
            elif name == "Pages" and value.strip().isdecimal():
                self.count = int(value)

    def pages(self, first: int, last: int | None, *, layout: bool, ocr: bool) -> dict[int, str]:
        """Return the text of each page in a range, by its number."""
        if first > self.count:
            raise Failure("invalid_arguments", f"`first_page` is {first}, and the PDF has {self.count}")
        last = min(last or self.count, self.count)
        if last < first:
            raise Failure("invalid_arguments", "`last_page` is before `first_page`")
        if last - first >= MAX_PAGES:
            raise Failure("limit", f"the PDF has {self.count} pages, and a call reads {MAX_PAGES}")
        options = ["-f", str(first), "-l", str(last), *(["-layout"] if layout else [])]
        texts = _text(run("pdftotext", *options, FILE, "-")).split("\f")
        pages = dict(zip(range(first, last + 1), texts, strict=False))
        scanned = [number for number, text in pages.items() if ocr and not text.strip()]
        if len(scanned) > MAX_SCANNED:
            raise Failure("limit", f"{len(scanned)} pages need OCR, and a call reads {MAX_SCANNED}")
        for done, number in enumerate(scanned):
            progress(done, len(scanned), f"reading page {number} by OCR")
            pages[number] = _recognize(number)
        return {number: text.strip("\n").rstrip() for number, text in pages.items()}

    def paragraphs(self, *, ocr: bool) -> Document:
        for text in self.pages(1, None, layout=False, ocr=ocr).values():
            for paragraph in re.split(r"\n\s*\n", text):
                self.document.add(Block(spans=[Span(paragraph)]))
        if not self.document.blocks:
            raise Failure("failed", "the PDF has no text" + ("" if ocr else "; if it is a scan, set `ocr`"))
        return self.document


def _recognize(number: int) -> str:
    page = ["-f", str(number), "-l", str(number)]
    _text(run("pdftoppm", *page, "-gray", "-scale-to", "3000", "-singlefile", FILE, "/tmp/page"))
    return _text(run("tesseract", "/tmp/page.pgm", "-"))


def _text(ended: Ended) -> str:
    if ended.status and "Incorrect password" in ended.complaint:
        raise Failure("invalid_arguments", "the PDF is encrypted, and needs a password")
    if ended.status:
        raise Failure("invalid_arguments", f"the PDF is damaged: {ended.complaint}")
    return ended.output.decode(errors="replace")
