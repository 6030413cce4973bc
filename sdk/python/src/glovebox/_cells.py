"""What comes of a cell."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ._gen.glovebox.v1 import interpreter_pb
from ._gen.glovebox.v1.run_pb import Denial
from ._runs import Output, OutputTrack

_MAX_RESULT_BYTES = 64 << 20
_RESULT_OVERHEAD = 512
# Python refuses to read an integer of more digits than a limit that can be set as low as this.
_SAFE_DIGITS = 640


def _integer(digits: str) -> int:
    if len(digits) <= _SAFE_DIGITS:
        return int(digits)
    if digits[0] == "-":
        return -_integer(digits[1:])
    half = len(digits) // 2
    scale: int = 10**half
    return _integer(digits[:-half]) * scale + _integer(digits[-half:])


def parse_exact(text: str) -> Any:
    return json.loads(text, parse_int=_integer)


@dataclass(frozen=True)
class Table:
    """A data frame, or its first rows."""

    columns: list[str]
    rows: list[list[Any]] = field(repr=False)
    total_rows: int


@dataclass(frozen=True, kw_only=True)
class CellResult:
    """One value, in each form that it has. A form that it lacks is empty."""

    main: bool
    """Whether it is the last expression's value, and not something displayed."""
    text: str
    html: str = field(repr=False)
    markdown: str = field(repr=False)
    svg: str = field(repr=False)
    latex: str = field(repr=False)
    png: bytes = field(repr=False)
    jpeg: bytes = field(repr=False)
    pdf: bytes = field(repr=False)
    json: str = field(repr=False)
    table: Table | None
    extra: dict[str, str] = field(repr=False)
    """Its other forms, by media type. Those that are bytes are in base64."""

    @cached_property
    def value(self) -> Any:
        """The value itself if it is plain data, with NaN, infinities and integers of any size intact. Else None."""
        return parse_exact(self.json) if self.json else None


@dataclass(frozen=True, kw_only=True)
class Cell:
    """A cell that has ended. One that raised is a result too: read `error`."""

    id: str
    kernel_id: str
    number: int
    ending: str
    """`ok`, `error`, `interrupted`, `timeout`, or `lost` if the kernel or the sandbox ended."""
    stdout: str
    stderr: str
    results: list[CellResult]
    """What it displayed, in order, and its last expression's value."""
    error: interpreter_pb.CellError | None
    truncated: bool
    """Whether it put out more than this holds: 4 MiB of each stream, and 64 MiB of what it displayed."""
    message: str
    limits_hit: list[str]
    denials: list[Denial]
    withheld: bool

    @property
    def ok(self) -> bool:
        return self.ending == "ok"

    @property
    def text(self) -> str:
        """How the last expression's value prints. Empty if there is none."""
        return next((result.text for result in self.results if result.main), "")

    @property
    def value(self) -> Any:
        """The last expression's value, as in `CellResult`."""
        return next((result.value for result in self.results if result.main), None)


class CellRecord:
    """Collects what a cell puts out."""

    def __init__(self) -> None:
        self._tracks = {"stdout": OutputTrack("stdout", 0), "stderr": OutputTrack("stderr", 0)}
        self._results: list[CellResult] = []
        self._room = _MAX_RESULT_BYTES
        self._has_main = False

    def add_text(self, stream: str, text: str) -> Output | None:
        track = self._tracks[stream]
        return track.take(track.offset or 0, text.encode())

    def add_result(self, given: interpreter_pb.CellResult) -> CellResult:
        table = None
        if (frame := given.table) is not None:
            table = Table(list(frame.columns), [parse_exact(row) for row in frame.rows], frame.total_rows)
        result = CellResult(
            main=given.main,
            text=given.text,
            html=given.html,
            markdown=given.markdown,
            svg=given.svg,
            latex=given.latex,
            png=given.png,
            jpeg=given.jpeg,
            pdf=given.pdf,
            json=given.json,
            extra=dict(given.extra),
            table=table,
        )
        self._room -= len(given.to_binary()) + _RESULT_OVERHEAD
        if self._room >= 0 or (result.main and not self._has_main):
            self._results.append(result)
        self._has_main |= result.main
        return result

    def finish(self, cell: interpreter_pb.Cell) -> Cell:
        stdout, stderr = self._tracks.values()
        return Cell(
            id=cell.id,
            kernel_id=cell.kernel_id,
            number=cell.number,
            ending=cell.ending,
            stdout=stdout.text(),
            stderr=stderr.text(),
            results=self._results,
            error=cell.error,
            truncated=cell.truncated or stdout.truncated or stderr.truncated or self._room < 0,
            message=cell.message,
            limits_hit=list(cell.limits_hit),
            denials=list(cell.denials),
            withheld=cell.withheld,
        )
