"""The forms of a value that IPython does not make: exact JSON, tables, and the data of charts."""

from __future__ import annotations

import base64
import datetime
import json
import math
import os
import sys
from typing import Any

import glovebox_charts as charts

JSON_TYPE = "application/json"
TABLE_TYPE = "application/vnd.glovebox.table+json"
CHART_TYPE = "application/vnd.glovebox.chart+json"
MAX_TEXT_CHARACTERS = 1 << 20
MAX_JSON_BYTES = 1 << 20
MAX_DEPTH = 100
MAX_ROWS = 1000
MAX_COLUMNS = 10_000


class NotPlain(Exception):
    """The value is not plain data, or is too large."""


class Plain:
    """Copies plain data, and gives up early on what would be too large."""

    def __init__(self) -> None:
        self.room = MAX_JSON_BYTES

    def copy(self, value: Any, depth: int = 0) -> Any:
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
            if 2 * math.prod(max(side, 1) for side in value.shape) > self.room or value.dtype.kind in "mM":
                raise NotPlain
            value = value.tolist()
        self.room -= len(value) if isinstance(value, str) else value.bit_length() // 4 if isinstance(value, int) else 0
        self.room -= 2
        if self.room < 0 or depth > MAX_DEPTH:
            raise NotPlain
        if value is None or isinstance(value, (str, int, float)):
            return value
        if isinstance(value, (list, tuple)):
            return [self.copy(item, depth + 1) for item in value]
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            return {self.copy(key): self.copy(item, depth + 1) for key, item in value.items()}
        raise NotPlain


def exact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=str)


def of(value: Any) -> dict[str, Any]:
    """Returns the forms that a value has, by media type."""
    pandas = sys.modules.get("pandas")
    figures = sys.modules.get("matplotlib.figure")
    try:
        if figures and isinstance(value, figures.Figure):
            found = charts.of(value) if os.environ.get("GLOVEBOX_CHART_DATA") else None
            return {CHART_TYPE: found} if found else {}
        if pandas and isinstance(value, (pandas.DataFrame, pandas.Series)):
            return {TABLE_TYPE: table(pandas, value)} if math.prod(value.shape[1:]) <= MAX_COLUMNS else {}
        plain = Plain().copy(value)
        return {JSON_TYPE: plain} if len(exact(plain)) <= MAX_JSON_BYTES else {}
    except Exception:  # These forms are extras. Whatever is wrong with the value, IPython's own still go out.
        return {}


def table(pandas: Any, frame: Any) -> dict[str, Any]:
    """Returns a frame's first rows. Its index leads, unless that only numbers them from 0."""
    fitting = MAX_JSON_BYTES // (2 * math.prod(frame.shape[1:]) + 1)
    head = pandas.DataFrame(frame.head(min(MAX_ROWS, fitting)))
    index = head.index
    numbers = pandas.api.types.is_integer_dtype(index.dtype) and index.equals(pandas.RangeIndex(len(index)))
    if any(name is not None for name in index.names) or not numbers:
        head = head.reset_index(allow_duplicates=True) if len(head.columns) or len(head) else head
    rows: list[str] = []
    room = MAX_JSON_BYTES
    for values in head.itertuples(index=False, name=None) if len(head.columns) else [()] * len(head):
        row = exact([entry(pandas, value) for value in values])
        if (room := room - len(row)) < 0:
            break
        rows.append(row)
    return {"columns": [heading(name) for name in head.columns], "rows": rows, "total_rows": len(frame)}


def heading(name: object) -> str:
    return " ".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name)


def entry(pandas: Any, value: Any) -> Any:
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    try:
        return Plain().copy(value, 1)
    except NotPlain:
        return str(value)


def as_text(data: dict[str, Any]) -> dict[str, str]:
    """Returns each form as the keeper takes it: as text, base64 or exact JSON."""
    texts = {}
    for media_type, form in data.items():
        if isinstance(form, bytes):
            texts[media_type] = base64.b64encode(form).decode()
        elif isinstance(form, str) and media_type != JSON_TYPE:
            texts[media_type] = abridge(form, MAX_TEXT_CHARACTERS) if media_type == "text/plain" else form
        else:
            texts[media_type] = exact(form)
    return texts


def abridge(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}[... {len(text) - most} characters left out ...]{text[-most // 2 :]}"
