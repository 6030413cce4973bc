"""A document as all formats can hold it: a flat list of blocks."""

from dataclasses import dataclass, field
from typing import Literal

from exchange import Failure

MAX_PARTS = 500_000
MAX_LEVEL = 8


@dataclass(frozen=True, slots=True)
class Style:
    bold: bool = False
    italic: bool = False
    code: bool = False
    link: str = ""


@dataclass(slots=True)
class Span:
    text: str
    style: Style = Style()


Kind = Literal["paragraph", "heading", "bullet", "number", "quote", "code"]


@dataclass(slots=True)
class Block:
    kind: Kind = "paragraph"
    # A heading's level, or a list item's depth, from 1.
    level: int = 1
    spans: list[Span] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)

    @property
    def listed(self) -> bool:
        return self.kind in ("bullet", "number")

    def tidy(self) -> None:
        """Join neighbors of one style, and trim the ends."""
        runs: list[tuple[Style, list[str]]] = []
        for span in self.spans:
            if runs and runs[-1][0] == span.style:
                runs[-1][1].append(span.text)
            elif runs or span.text.strip() or self.kind == "code":
                runs.append((span.style, [span.text]))
        self.spans = [Span("".join(texts), style) for style, texts in runs]
        while self.spans and not self.spans[-1].text.strip():
            self.spans.pop()
        if self.spans:
            self.spans[0].text = self.spans[0].text.lstrip("\n" if self.kind == "code" else None)
            self.spans[-1].text = self.spans[-1].text.rstrip()


@dataclass(slots=True)
class Table:
    rows: list[list[str]] = field(default_factory=list)

    def square(self) -> None:
        """Give every row as many cells as the longest has."""
        self.rows = [row for row in self.rows if row]
        width = max(map(len, self.rows), default=0)
        check_parts(width * len(self.rows))
        for row in self.rows:
            row += [""] * (width - len(row))


@dataclass
class Document:
    blocks: list[Block | Table] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    _cells: int = 0

    def add(self, block: Block | Table) -> None:
        """Append a block unless it is empty."""
        if isinstance(block, Table):
            block.square()
            self._cells += sum(map(len, block.rows))
            check_parts(self._cells)
        else:
            block.tidy()
        if block.rows if isinstance(block, Table) else block.spans:
            self.blocks.append(block)
            check_parts(len(self.blocks))

    def describe(self, key: str, value: str | None) -> None:
        if value and value.strip():
            self.metadata.setdefault(key, " ".join(value[:1000].split()))


def check_parts(count: int) -> None:
    if count > MAX_PARTS:
        raise Failure("limit", f"the document has more than {MAX_PARTS:,} elements or cells")


def safe_link(address: str) -> str:
    """Return an address unless following it could run a script or open a local file."""
    address = address.strip()
    scheme, colon, _ = address.partition(":")
    relative = (not colon or any(c in scheme for c in "/?#")) and address[:2] != "//"
    known = scheme.lower() in ("http", "https", "mailto", "tel")
    return address if (known or relative) and "\\" not in address and len(address) <= 2048 else ""
