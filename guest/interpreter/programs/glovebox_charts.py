"""Reads the data back from a Matplotlib figure, in the shape that E2B's clients know as a result's `chart`."""

from __future__ import annotations

import importlib
import math
import re
from collections.abc import Callable
from typing import Any

MAX_POINTS = 20_000
UNIT = re.compile(r"\s\(([^()]+)\)\s*$|\[([^\[\]]+)\]\s*$")
Chart = dict[str, Any]


class TooLarge(Exception):
    """The figure has too many points."""


def of(figure: Any) -> Chart | None:
    charts = [chart(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(charts) > 1:
        return {"type": "superchart", "title": figure.get_suptitle() or None, "elements": charts}
    return charts[0] if charts else None


def chart(axes: Any) -> Chart:
    found = pie(axes) or boxes(axes) or bars(axes) or points(axes) or {"type": "unknown", "elements": []}
    found["title"] = axes.get_title() or None
    for name, label in (("x", axes.get_xlabel()), ("y", axes.get_ylabel())):
        unit = UNIT.search(label)
        found[f"{name}_label"] = label or None
        found[f"{name}_unit"] = unit and (unit[1] or unit[2])
    return found


def kind(artist: object) -> str:
    return type(artist).__name__


def number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def name(artist: Any, otherwise: str) -> str:
    """Matplotlib begins the labels that it has made up with an underscore."""
    label = str(artist.get_label() or "_")
    return otherwise if label.startswith("_") else label


def labeller(axis: Any) -> Callable[[float], str]:
    """Returns what gives a position the label of the nearest tick, if the ticks are names, and else its own value."""
    ticks = {float(at): label.get_text() for at, label in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)}
    if ticks and (scale(axis) == "categorical" or kind(axis.get_major_locator()) == "FixedLocator"):
        return lambda at: str(ticks[at if at in ticks else min(ticks, key=lambda tick: abs(tick - at))])
    return date if scale(axis) == "datetime" else "{:g}".format


def date(value: float) -> str:
    return str(importlib.import_module("matplotlib.dates").num2date(value).isoformat())


def scale(axis: Any) -> str:
    converter = kind(axis.get_converter() if hasattr(axis, "get_converter") else axis.converter)
    if "Date" in converter:
        return "datetime"
    return "categorical" if "Category" in converter else str(axis.get_scale())


def reader(axis: Any) -> Callable[[float], float | str | None]:
    """Returns what turns a position on an axis into a date, a category or a number."""
    read = {"datetime": date, "categorical": labeller(axis)}.get(scale(axis))
    return lambda value: read(value) if read and math.isfinite(value) else number(value)


def pie(axes: Any) -> Chart | None:
    slices = [
        {
            "label": wedge.get_label(),
            "angle": round(abs(float(wedge.theta2 - wedge.theta1)), 4),
            "radius": float(wedge.r),
        }
        for wedge in axes.patches
        if kind(wedge) == "Wedge"
    ]
    return {"type": "pie", "elements": slices} if slices else None


def bars(axes: Any) -> Chart | None:
    elements: list[Chart] = []
    for index, group in enumerate(each for each in axes.containers if kind(each) == "BarContainer"):
        if len(elements) + len(group) > MAX_POINTS:
            raise TooLarge
        lying = group.orientation == "horizontal"
        label_at = labeller(axes.yaxis if lying else axes.xaxis)
        for bar in group:
            label, value = label_at(bar.get_center()[int(lying)]), bar.get_width() if lying else bar.get_height()
            elements.append({"label": label, "group": name(group, f"Group {index}"), "value": number(value)})
    return {"type": "bar", "elements": elements} if elements else None


def boxes(axes: Any) -> Chart | None:
    """A box plot keeps no record of itself. It draws, for each box, two whiskers, two caps, a median and outliers."""
    lines = [line for line in axes.lines if len(line.get_xydata()) != 5 or line.get_linestyle() == "None"]
    filled = sum(kind(patch) == "PathPatch" for patch in axes.patches)
    if not lines or len(lines) % 6 or len(lines) // 6 != filled + len(axes.lines) - len(lines):
        return None
    elements = []
    for start in range(0, len(lines), 6):
        low, high, *crossbars, outliers = (line.get_xydata() for line in lines[start : start + 6])
        if any(len(line) != 2 for line in (low, high, *crossbars)):
            return None
        along = 1 if crossbars[2][0][1] == crossbars[2][1][1] else 0
        elements.append(
            {
                "label": labeller(axes.xaxis if along else axes.yaxis)(low[0][1 - along]),
                "min": number(low[1][along]),
                "first_quartile": number(low[0][along]),
                "median": number(crossbars[2][0][along]),
                "third_quartile": number(high[0][along]),
                "max": number(high[1][along]),
                "outliers": [number(point[along]) for point in outliers],
            }
        )
    return {"type": "box_and_whisker", "elements": elements}


def points(axes: Any) -> Chart | None:
    # A line across the whole axes, as from axhline, is not data.
    lines = [line for line in axes.lines if line.get_transform() == axes.transData]
    series = [(line, line.get_xydata()) for line in lines]
    series = series or [(each, each.get_offsets().data) for each in axes.collections if kind(each) == "PathCollection"]
    if not series:
        return None
    if sum(len(data) for _, data in series) > MAX_POINTS:
        raise TooLarge
    found: Chart = {"type": "line" if lines else "scatter"}
    readers = [reader(axes.xaxis), reader(axes.yaxis)]
    found["elements"] = [
        {
            "label": name(artist, f"{'Line' if lines else 'Dataset'} {index}"),
            "points": [[readers[0](x), readers[1](y)] for x, y in data.tolist()],
        }
        for index, (artist, data) in enumerate(series)
    ]
    for letter, axis, read in zip("xy", (axes.xaxis, axes.yaxis), readers, strict=True):
        found[f"{letter}_scale"] = scale(axis)
        found[f"{letter}_ticks"] = [read(tick) for tick in axis.get_ticklocs()]
        found[f"{letter}_tick_labels"] = [label.get_text() for label in axis.get_ticklabels()]
    return found
