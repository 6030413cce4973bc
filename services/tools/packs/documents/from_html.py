"""Reading HTML, without running or fetching anything."""

import re
from dataclasses import replace
from html.parser import HTMLParser

from blocks import MAX_LEVEL, Block, Document, Kind, Span, Style, Table, check_parts, safe_link
from exchange import Failure

MAX_DEPTH = 512
UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe", "select", "title"}
VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = {
    *HEADINGS,
    *("p", "div", "li", "ul", "ol", "dl", "dt", "dd", "pre", "blockquote", "hr", "address", "form"),
    *("section", "article", "header", "footer", "nav", "main", "aside", "figure", "figcaption"),
    *("details", "summary", "table", "caption", "tr", "td", "th"),
}
# A start tag ends these open elements, whose end tags are optional, unless one of the others lies between.
IMPLIED = {
    "li": ({"li"}, {"ul", "ol"}),
    "dt": ({"dt", "dd"}, {"dl"}),
    "dd": ({"dt", "dd"}, {"dl"}),
    "td": ({"td", "th"}, {"table"}),
    "th": ({"td", "th"}, {"table"}),
    "tr": ({"tr"}, {"table"}),
    "option": ({"option"}, {"select"}),
    "a": ({"a"}, {"table"}),
}


def read_html(text: str) -> Document:
    check_parts(text.count("<") // 2)
    reader = _Reader()
    try:
        reader.feed(text)
        reader.close()
    except AssertionError as error:
        raise Failure("invalid_arguments", f"the HTML is damaged: {error}") from error
    return reader.document


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.document = Document()
        # The open elements, each with the style of its text, or None if it is not shown.
        self._tags: list[str] = []
        self._styles: list[Style | None] = []
        self._block: Block | None = None
        # Only the outermost table is one. What lies deeper is the text of its cell.
        self._table = Table()
        self._cell: list[str] | None = None
        self._span = 1
        self._marked = False

    @property
    def _style(self) -> Style | None:
        return self._styles[-1] if self._styles else Style()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        values = {name: value or "" for name, value in attrs}
        if tag in IMPLIED:
            self._end_nearest(*IMPLIED[tag])
        if tag in BLOCKS:
            self._end_nearest({"p"}, {"table"})
            self._break()
        match tag:
            case "html":
                self.document.describe("language", values.get("lang"))
            case "meta" if (name := values.get("name", "").lower()) in ("author", "description", "keywords"):
                self.document.describe(name, values.get("content"))
            case "br":
                self._write("\n")
            case "img":
                self.handle_data(values.get("alt", ""))
            case "li":
                self._marked = False
            case "tr" if self._tags.count("table") == 1:
                self._table.rows.append([])
            case "td" | "th" if self._tags.count("table") == 1:
                span = values.get("colspan", "")
                self._cell, self._span = [], int(span) if re.fullmatch("[0-9]{1,2}", span) else 1
        if tag not in VOID:
            if len(self._tags) == MAX_DEPTH:
                raise Failure("limit", f"the document is nested more than {MAX_DEPTH} deep")
            self._styles.append(_styled(self._style, tag, values))
            self._tags.append(tag)

    def handle_endtag(self, tag: str) -> None:
        self._end_nearest({tag}, set() if tag == "table" else {"table"})

    def handle_data(self, data: str) -> None:
        if self._tags[-1:] == ["title"] and "svg" not in self._tags:
            self.document.describe("title", data)
        if "pre" not in self._tags:
            data = re.sub(r"[ \t\r\n\f]+", " ", data)
            if self._block is None or self._block.spans[-1].text[-1] in " \n":
                data = data.lstrip(" ") if self._cell is None else data
        self._write(data)

    def close(self) -> None:
        super().close()
        self._end(0)
        self._break()

    def _end(self, depth: int) -> None:
        """End all elements that are open beyond a depth."""
        while len(self._tags) > depth:
            tag, _ = self._tags.pop(), self._styles.pop()
            if tag in BLOCKS:
                self._break()
            if tag in ("td", "th") and self._cell is not None and self._tags.count("table") == 1:
                self._table.rows = self._table.rows or [[]]
                self._table.rows[-1] += [" ".join("".join(self._cell).split())] + [""] * (self._span - 1)
                self._cell = None
            elif tag == "table" and tag not in self._tags:
                self.document.add(self._table)
                self._table = Table()

    def _end_nearest(self, tags: set[str], within: set[str]) -> None:
        for depth in reversed(range(len(self._tags))):
            if self._tags[depth] in tags:
                self._end(depth)
                return
            if self._tags[depth] in within:
                return

    def _write(self, text: str) -> None:
        if not text or (style := self._style) is None:
            return
        if self._cell is not None:
            self._cell.append(text)
            return
        self._block = self._block or Block(*self._kind())
        self._block.spans.append(Span(text, style))

    def _kind(self) -> tuple[Kind, int]:
        lists = [tag for tag in self._tags if tag in ("ul", "ol")]
        for tag in reversed(self._tags):
            if tag in HEADINGS:
                return "heading", HEADINGS[tag]
            if tag == "pre":
                return "code", 1
            if tag == "blockquote":
                return "quote", 1
            if tag == "li" and not self._marked:
                self._marked = True
                return "number" if lists[-1:] == ["ol"] else "bullet", min(len(lists) or 1, MAX_LEVEL)
        return "paragraph", 1

    def _break(self) -> None:
        if self._cell is not None:
            self._cell.append(" ")
        if self._block:
            self.document.add(self._block)
        self._block = None


def _styled(outer: Style | None, tag: str, values: dict[str, str]) -> Style | None:
    if outer is None or tag in UNSEEN or "hidden" in values:
        return None
    match tag:
        case "b" | "strong":
            return replace(outer, bold=True)
        case "i" | "em":
            return replace(outer, italic=True)
        case "code" | "kbd" | "samp":
            return replace(outer, code=True)
        case "a":
            return replace(outer, link=safe_link(values.get("href", "")))
    return outer
