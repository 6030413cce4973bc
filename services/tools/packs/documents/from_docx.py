"""Reading a Word file: a ZIP archive of XML parts."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from blocks import MAX_LEVEL, Block, Document, Kind, Span, Style, Table, safe_link
from exchange import MAX_FILE, MIB, Failure

MAX_ELEMENTS = 1_000_000
MAX_DEPTH = 256
PROPERTIES = {
    "title": "title",
    "creator": "author",
    "subject": "subject",
    "keywords": "keywords",
    "description": "description",
    "created": "created",
    "modified": "modified",
}
CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Tracked deletions, settings, and the second copy that Word keeps of a drawing.
UNSEEN = {"del", "moveFrom", "pPr", "rPr", "Fallback"}
STYLES: dict[str, tuple[Kind, int]] = {
    "title": ("heading", 1),
    "quote": ("quote", 1),
    "html preformatted": ("code", 1),
    **{f"heading {level}": ("heading", min(level, 6)) for level in range(1, 10)},
}


def read_docx(data: bytes) -> Document:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "word/document.xml" not in archive.namelist():
                raise Failure("invalid_arguments", "the file is a ZIP archive, but not a DOCX file")
            return _Reader(archive).document
    except (
        zipfile.BadZipFile,
        zlib.error,
        ParseError,
        EOFError,
        ValueError,
        LookupError,
        NotImplementedError,
    ) as error:
        raise Failure("invalid_arguments", f"the DOCX file is damaged: {error}") from error


class _Builder(TreeBuilder):
    """Builds a bounded tree, without namespaces, which differ between the format's two dialects."""

    count = depth = 0

    def doctype(self, *_: object) -> None:
        raise Failure("invalid_arguments", "the DOCX file declares XML entities, which none may")

    def start(self, tag: str, attrs: dict[str, str], /) -> Element:
        self.count, self.depth = self.count + 1, self.depth + 1
        if self.count > MAX_ELEMENTS:
            raise Failure("limit", f"the DOCX file has more than {MAX_ELEMENTS:,} elements")
        if self.depth > MAX_DEPTH:
            raise Failure("limit", f"the DOCX file is nested more than {MAX_DEPTH} deep")
        return super().start(_local(tag), {_local(name): value for name, value in attrs.items()})

    def end(self, tag: str, /) -> Element:
        self.depth -= 1
        return super().end(_local(tag))


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _part(archive: zipfile.ZipFile, name: str) -> Element:
    if name not in archive.namelist():
        return Element("missing")
    entry = archive.getinfo(name)
    if entry.flag_bits & 1:
        raise Failure("invalid_arguments", "the DOCX file is encrypted")
    # The other methods are unpacked without a bound.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Failure("invalid_arguments", "the DOCX file is packed in a way that Word does not use")
    if entry.file_size > MAX_FILE:
        raise Failure("limit", f"{name} in the DOCX file expands to more than {MAX_FILE // MIB} MiB")
    parser = XMLParser(target=_Builder())
    with archive.open(entry) as file:
        while chunk := file.read(MIB):
            parser.feed(chunk)
    root: Element = parser.close()
    return root


def _value(element: Element | None, path: str) -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else found.get("val", "on")


def _below(element: Element, *tags: str) -> Iterator[Element]:
    """Yield the outermost elements with these tags, through whatever wraps them."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag not in UNSEEN:
            yield from _below(child, *tags)


class _Reader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self.document = Document()
        for element in _part(archive, "docProps/core.xml"):
            if element.tag in PROPERTIES:
                self.document.describe(PROPERTIES[element.tag], element.text)
        links = _part(archive, "word/_rels/document.xml.rels")
        self._links = {link.get("Id"): safe_link(link.get("Target", "")) for link in links}
        styles = _part(archive, "word/styles.xml").findall("style")
        self._styles = {style.get("styleId"): style for style in styles}
        numbering = _part(archive, "word/numbering.xml")
        self._lists = {num.get("numId"): _value(num, "abstractNumId") for num in numbering.findall("num")}
        self._formats = {
            (abstract.get("abstractNumId"), level.get("ilvl")): _value(level, "numFmt")
            for abstract in numbering.findall("abstractNum")
            for level in abstract.findall("lvl")
        }
        for name in ("document", "footnotes", "endnotes"):
            for element in _below(_part(archive, f"word/{name}.xml"), "p", "tbl"):
                self.document.add(self._paragraph(element) if element.tag == "p" else self._table(element))

    def _paragraph(self, element: Element) -> Block:
        spans = list(self._spans(element, Style()))
        style = self._styles.get(_value(element, "pPr/pStyle"))
        if known := STYLES.get(_value(style, "name").lower()):
            return Block(*known, spans)
        number = _value(element, "pPr/numPr/numId") or _value(style, "pPr/numPr/numId")
        if number not in self._lists:
            return Block(spans=spans)
        depth = _value(element, "pPr/numPr/ilvl") or "0"
        bullet = self._formats.get((self._lists[number], depth), "bullet") == "bullet"
        return Block("bullet" if bullet else "number", max(1, min(int(depth) + 1, MAX_LEVEL)), spans)

    def _spans(self, element: Element, style: Style) -> Iterator[Span]:
        if element.tag == "hyperlink":
            style = Style(link=self._links.get(element.get("id"), ""))
        elif element.tag == "r":
            bold, italic = (_value(element, f"rPr/{key}") in ("on", "1", "true") for key in "bi")
            style = Style(bold, italic, _value(element, "rPr/rStyle") == "HTMLCode", style.link)
        for child in element:
            if child.tag == "t":
                yield Span(child.text or "", style)
            elif child.tag in CHARACTERS:
                yield Span(CHARACTERS[child.tag], style)
            elif child.tag not in UNSEEN:
                if child.tag == "p":
                    yield Span("\n", style)
                yield from self._spans(child, style)

    def _table(self, element: Element) -> Table:
        table = Table()
        for row in _below(element, "tr"):
            cells: list[str] = []
            for cell in _below(row, "tc"):
                text = "".join(span.text for span in self._spans(cell, Style()))
                span = min(int(_value(cell, "tcPr/gridSpan") or 1), 64)
                cells += [" ".join(text.split())] + [""] * (span - 1)
            table.rows.append(cells)
        return table
