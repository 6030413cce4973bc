"""Writing HTML."""

from html import escape

from blocks import Block, Document, Span, Table

STYLE = """body { font: 11pt/1.45 sans-serif; overflow-wrap: break-word }
table { border-collapse: collapse; margin: 1em 0 }
th, td { border: 1px solid #999; padding: .25em .6em; text-align: left }
pre { white-space: pre-wrap }
blockquote { border-left: 3px solid #ccc; margin-left: 0; padding-left: 1em }
img { max-width: 100% }"""


def whole_page(body: str, title: str = "") -> str:
    title = escape(title or "Document")
    head = f'<meta charset="utf-8">\n<title>{title}</title>\n<style>\n{STYLE}\n</style>'
    return f"<!doctype html>\n<html>\n<head>\n{head}\n</head>\n<body>\n{body}</body>\n</html>\n"


def write_html(document: Document) -> str:
    parts: list[str] = []
    lists: list[str] = []

    def end_lists(depth: int) -> None:
        while len(lists) > depth:
            parts.append(f"</li></{lists.pop()}>\n")

    for block in document.blocks:
        if isinstance(block, Table) or not block.listed:
            end_lists(0)
            parts.append(_table(block) if isinstance(block, Table) else _block(block))
            continue
        tag = "ol" if block.kind == "number" else "ul"
        end_lists(block.level if lists[block.level - 1 : block.level] == [tag] else block.level - 1)
        if len(lists) == block.level:
            parts.append("</li>\n")
        else:
            lists.append(tag)
            parts.append(f"<{tag}>\n")
        parts.append("<li>" + "".join(map(_span, block.spans)))
    end_lists(0)
    return whole_page("".join(parts), document.metadata.get("title", ""))


def _block(block: Block) -> str:
    if block.kind == "code":
        return f"<pre>{escape(block.text)}</pre>\n"
    tag = {"heading": f"h{block.level}", "quote": "blockquote"}.get(block.kind, "p")
    return f"<{tag}>{''.join(map(_span, block.spans))}</{tag}>\n"


def _span(span: Span) -> str:
    text, style = escape(span.text).replace("\n", "<br>"), span.style
    for tag, wanted in (("code", style.code), ("em", style.italic), ("strong", style.bold)):
        if wanted:
            text = f"<{tag}>{text}</{tag}>"
    return f'<a href="{escape(style.link)}">{text}</a>' if style.link else text


def _table(table: Table) -> str:
    rows = []
    for number, row in enumerate(table.rows):
        tag = "td" if number else "th"
        rows.append("<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>\n")
    return f"<table>\n{''.join(rows)}</table>\n"
