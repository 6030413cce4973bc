"""Writing a Word file."""

import io
import re
import zipfile
from html import escape

from blocks import MAX_LEVEL, Block, Document, Span, Style, Table

SCHEMAS = "http://schemas.openxmlformats.org"
OFFICE = f"{SCHEMAS}/officeDocument/2006/relationships"
SPACES = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{OFFICE}"'
MONOSPACE = '<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New"/>'
# The width of the text on a page, in twentieths of a point.
TEXT_WIDTH = 9000
BULLETS = 1


def write_docx(document: Document) -> bytes:
    body = _Body(document)
    parts = {
        "[Content_Types].xml": _content_types(),
        "_rels/.rels": _relations(
            f'Type="{OFFICE}/officeDocument" Target="word/document.xml"',
            f'Type="{SCHEMAS}/package/2006/relationships/metadata/core-properties" Target="docProps/core.xml"',
        ),
        "docProps/core.xml": _properties(document.metadata),
        "word/document.xml": f"<w:document {SPACES}><w:body>{body.xml}</w:body></w:document>",
        "word/_rels/document.xml.rels": _relations(
            *(f'Type="{OFFICE}/hyperlink" Target="{_xml(link)}" TargetMode="External"' for link in body.links),
            *(f'Type="{OFFICE}/{name}" Target="{name}.xml"' for name in ("styles", "numbering")),
        ),
        "word/styles.xml": _styles(),
        "word/numbering.xml": _numbering(body.lists),
    }
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            archive.writestr(name, '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n' + xml)
    return file.getvalue()


class _Body:
    def __init__(self, document: Document) -> None:
        self.links: dict[str, int] = {}
        # Each list has a numbering of its own, so that it starts at 1.
        self.lists = BULLETS
        self._in_list = False
        self.xml = "".join(map(self._block, document.blocks))

    def _block(self, block: Block | Table) -> str:
        if isinstance(block, Table):
            self._in_list = False
            return self._table(block)
        if block.listed and not self._in_list:
            self.lists += 1
        self._in_list = block.listed
        names = {"heading": f"Heading{block.level}", "quote": "Quote", "code": "HTMLPreformatted"}
        name = "ListParagraph" if block.listed else names.get(block.kind, "Normal")
        settings = f'<w:pStyle w:val="{name}"/>'
        if block.listed:
            number = BULLETS if block.kind == "bullet" else self.lists
            settings += f'<w:numPr><w:ilvl w:val="{block.level - 1}"/><w:numId w:val="{number}"/></w:numPr>'
        return f"<w:p><w:pPr>{settings}</w:pPr>{''.join(map(self._run, block.spans))}</w:p>"

    def _run(self, span: Span) -> str:
        style = span.style
        name = "HTMLCode" if style.code else "Hyperlink" if style.link else ""
        settings = f'<w:rStyle w:val="{name}"/>' * bool(name) + "<w:b/>" * style.bold + "<w:i/>" * style.italic
        content = "".join(
            {"\n": "<w:br/>", "\t": "<w:tab/>"}.get(part, f'<w:t xml:space="preserve">{_xml(part)}</w:t>')
            for part in re.split(r"([\n\t])", span.text)
            if part
        )
        run = f"<w:r><w:rPr>{settings}</w:rPr>{content}</w:r>"
        if not style.link:
            return run
        number = self.links.setdefault(style.link, len(self.links))
        return f'<w:hyperlink r:id="r{number}">{run}</w:hyperlink>'

    def _table(self, table: Table) -> str:
        sides = ("top", "left", "bottom", "right", "insideH", "insideV")
        borders = "".join(f'<w:{side} w:val="single" w:sz="4"/>' for side in sides)
        columns = len(table.rows[0])
        parts = [
            f'<w:tbl><w:tblPr><w:tblW w:w="5000" w:type="pct"/><w:tblBorders>{borders}</w:tblBorders>',
            "</w:tblPr><w:tblGrid>" + f'<w:gridCol w:w="{TEXT_WIDTH // columns}"/>' * columns + "</w:tblGrid>",
        ]
        for number, row in enumerate(table.rows):
            runs = (self._run(Span(cell, Style(bold=not number))) for cell in row)
            parts += ["<w:tr>", *(f"<w:tc><w:p>{run}</w:p></w:tc>" for run in runs), "</w:tr>"]
        # Word joins tables that touch.
        return "".join(parts) + "</w:tbl><w:p/>"


def _xml(text: str) -> str:
    """Escape text, and drop the characters that XML cannot hold."""
    return escape(re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text))


def _content_types() -> str:
    package, word = (
        f"application/vnd.openxmlformats-{kind}" for kind in ("package", "officedocument.wordprocessingml")
    )
    types = {
        "/docProps/core.xml": f"{package}.core-properties",
        "/word/document.xml": f"{word}.document.main",
        "/word/styles.xml": f"{word}.styles",
        "/word/numbering.xml": f"{word}.numbering",
    }
    return (
        f'<Types xmlns="{SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{package}.relationships+xml"/>'
        + "".join(f'<Override PartName="{name}" ContentType="{kind}+xml"/>' for name, kind in types.items())
        + "</Types>"
    )


def _relations(*relations: str) -> str:
    listed = "".join(f'<Relationship Id="r{number}" {rest}/>' for number, rest in enumerate(relations))
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def _properties(metadata: dict[str, str]) -> str:
    tags = {"title": "dc:title", "author": "dc:creator", "subject": "dc:subject"}
    listed = "".join(f"<{tag}>{_xml(metadata[key])}</{tag}>" for key, tag in tags.items() if key in metadata)
    return (
        f'<cp:coreProperties xmlns:cp="{SCHEMAS}/package/2006/metadata/core-properties" '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/">{listed}</cp:coreProperties>'
    )


def _styles() -> str:
    def style(name: str, paragraph: str | None, run: str) -> str:
        kind, settings = ("character", "") if paragraph is None else ("paragraph", f"<w:pPr>{paragraph}</w:pPr>")
        key = name.replace(" ", "").replace("heading", "Heading")
        content = f'<w:name w:val="{name}"/>{settings}<w:rPr>{run}</w:rPr>'
        return f'<w:style w:type="{kind}" w:styleId="{key}">{content}</w:style>'

    headings = (
        style(
            f"heading {level + 1}",
            f'<w:keepNext/><w:spacing w:before="240"/><w:outlineLvl w:val="{level}"/>',
            f'<w:b/><w:sz w:val="{size}"/>',
        )
        for level, size in enumerate((40, 32, 28, 24, 22, 22))
    )
    styles = (
        '<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts w:ascii="Arial" w:hAnsi="Arial"/>',
        '<w:sz w:val="22"/></w:rPr></w:rPrDefault><w:pPrDefault><w:pPr>',
        '<w:spacing w:after="120"/></w:pPr></w:pPrDefault></w:docDefaults>',
        '<w:style w:type="paragraph" w:default="1" w:styleId="Normal">',
        '<w:name w:val="Normal"/></w:style>',
        *headings,
        style("List Paragraph", "<w:contextualSpacing/>", ""),
        style("Quote", '<w:ind w:left="720"/>', "<w:i/>"),
        style("HTML Preformatted", "", MONOSPACE),
        style("HTML Code", None, MONOSPACE),
        style("Hyperlink", None, '<w:color w:val="0645AD"/><w:u w:val="single"/>'),
    )
    return f"<w:styles {SPACES}>{''.join(styles)}</w:styles>"


def _numbering(lists: int) -> str:
    parts = []
    for number, kind in enumerate(("bullet", "decimal")):
        parts.append(f'<w:abstractNum w:abstractNumId="{number}">')
        for level in range(MAX_LEVEL):
            text = "•" if kind == "bullet" else f"%{level + 1}."
            parts.append(
                f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
                f'<w:lvlText w:val="{text}"/>'
                f'<w:pPr><w:ind w:left="{720 * (level + 1)}" w:hanging="360"/></w:pPr></w:lvl>'
            )
        parts.append("</w:abstractNum>")
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    for number in range(BULLETS, lists + 1):
        abstract = f'<w:abstractNumId w:val="{int(number != BULLETS)}"/>'
        parts.append(f'<w:num w:numId="{number}">{abstract}{restart}</w:num>')
    return f"<w:numbering {SPACES}>{''.join(parts)}</w:numbering>"
