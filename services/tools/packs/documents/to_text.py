"""Writing plain text and Markdown."""

import re
from collections.abc import Callable
from urllib.parse import quote

from blocks import Block, Document, Span, Table


def write_text(document: Document) -> str:
    return _write(document, 2, lambda block: block.text, lambda table: "\n".join(map("\t".join, table.rows)))


def write_markdown(document: Document) -> str:
    return _write(document, 4, _block, _table)


def _write(document: Document, indent: int, block: Callable[[Block], str], table: Callable[[Table], str]) -> str:
    parts: list[str] = []
    # The count of numbered items at each depth of the list that is open.
    counts: list[int] = []
    for item in document.blocks:
        if isinstance(item, Table) or not item.listed:
            counts = []
            parts += ["\n\n", table(item) if isinstance(item, Table) else block(item)]
            continue
        parts.append("\n" if counts else "\n\n")
        counts = [*counts, 0][: item.level]
        counts[-1] = counts[-1] + 1 if item.kind == "number" else 0
        marker = " " * indent * (len(counts) - 1) + (f"{counts[-1]}. " if counts[-1] else "- ")
        parts.append(marker + block(item).replace("\n", "\n" + " " * len(marker)))
    return "".join(parts[1:])


def _block(block: Block) -> str:
    if block.kind == "code":
        fence = _fence(block.text, 3)
        return f"{fence}\n{block.text}\n{fence}"
    lines = [line.strip() for line in "".join(map(_span, block.spans)).split("\n") if line.strip()]
    if block.kind == "heading":
        return "#" * block.level + " " + re.sub(r"#$", r"\\#", " ".join(lines))
    # What would begin another block at the start of a line.
    lines = [re.sub(r"^(\d+(?=[.)](?:\s|$))|(?=[-+#>=]))", r"\1\\", line) for line in lines]
    text = "\\\n".join(lines)
    return "> " + text.replace("\n", "\n> ") if block.kind == "quote" else text


def _span(span: Span) -> str:
    core, style = span.text.strip(), span.style
    if not core:
        return span.text
    before, _, after = span.text.partition(core)
    if style.code:
        fence, pad = _fence(core, 1), " " * ("`" in core)
        core = fence + pad + core.replace("\n", " ") + pad + fence
    else:
        core = _escape(core)
    stars = "*" * (2 * style.bold + style.italic)
    core = stars + core + stars
    if style.link:
        core = f"[{core}]({quote(style.link, safe='%/:=&?~#+!$,;@*')})"
    return before + core + after


def _table(table: Table) -> str:
    head, *body = ([_escape(cell) for cell in row] for row in table.rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body))


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<|~]|&(?=#?\w{1,32};)", r"\\\g<0>", text)


def _fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
