"""The words in a picture, and finding a text among them."""

import difflib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from exchange import Failure, Json
from pictures import enlarged, ink
from PIL import Image  # type: ignore[import-not-found, unused-ignore]
from programs import run

# Tesseract's page segmentation modes.
MODES = {"document": "3", "screen": "11"}


@dataclass(frozen=True)
class Word:
    """A word or several, and their box in the picture's pixels."""

    text: str
    left: int
    top: int
    right: int
    bottom: int
    confidence: int

    @property
    def center(self) -> tuple[int, int]:
        return (self.left + self.right) // 2, (self.top + self.bottom) // 2

    def overlaps(self, other: "Word") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        least = min(self.bottom - self.top, other.bottom - other.top)
        return shared * 2 > least and self.left < other.right and other.left < self.right

    def json(self) -> Json:
        size = {"width": self.right - self.left, "height": self.bottom - self.top}
        return {"text": self.text, "x": self.left, "y": self.top, **size, "confidence": self.confidence}


Line = list[Word]


def read(gray: Image.Image, layout: str) -> list[Line]:
    """Return a picture's lines in reading order."""
    lines = _tesseract(gray, layout)
    if layout == "document":
        return lines
    # Each of the two readings finds text that the other misses. Where both do, the surer one holds.
    # The second takes large letters apart, and so must be sure to count at all.
    lines += [line for line in _tesseract(ink(gray), layout) if _weight(line) >= 80]
    kept: list[Line] = []
    places: list[Word] = []
    for line in sorted(lines, key=_weight, reverse=True):
        # Icons and the corners of borders come out as stray signs.
        if not any(word.confidence >= 30 and _key(word.text) for word in line):
            continue
        whole = joined(line)
        if not any(whole.overlaps(place) for place in places):
            kept.append(line)
            places.append(whole)
    return _in_rows(kept)


def _weight(line: Line) -> int:
    return sum(len(_key(word.text)) * (word.confidence - 50) for word in line)


def _in_rows(lines: list[Line]) -> list[Line]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line[0].center[1]):
        if rows and line[0].center[1] <= rows[-1][0][0].bottom:
            rows[-1].append(line)
        else:
            rows.append([line])
    return [line for row in rows for line in sorted(row, key=lambda line: line[0].left)]


def _tesseract(gray: Image.Image, layout: str) -> list[Line]:
    # Never the caller's own bytes: Tesseract takes a file that is no image for a list of files.
    picture, scale = enlarged(gray)
    Path("/tmp/picture.pgm").write_bytes(picture)
    ended = run("tesseract", "/tmp/picture.pgm", "-", "--psm", MODES[layout], "tsv")
    if ended.status:
        raise Failure("failed", f"Tesseract cannot read the image: {ended.complaint}")
    lines: dict[tuple[str, ...], Line] = {}
    for row in ended.output.decode(errors="replace").split("\n")[1:]:
        fields = row.split("\t")
        if len(fields) == 12 and fields[11].strip():
            x, y, width, height = map(int, fields[6:10])
            box = (round(edge / scale) for edge in (x, y, x + width, y + height))
            left, top, right, bottom = box
            word = Word(fields[11].strip(), left, top, right, bottom, round(float(fields[10])))
            lines.setdefault(tuple(fields[1:5]), []).append(word)
    return list(lines.values())


def joined(words: Line) -> Word:
    return Word(
        " ".join(word.text for word in words),
        min(word.left for word in words),
        min(word.top for word in words),
        max(word.right for word in words),
        max(word.bottom for word in words),
        min(word.confidence for word in words),
    )


def _key(text: str) -> str:
    """Drop what OCR is unsure of: case, accents, spacing, punctuation, and I against l.

    A mark between digits stays, since 1.00 is not 100.
    """
    plain = unicodedata.normalize("NFKD", text).casefold().replace("i", "l")
    return "".join(
        c
        for at, c in enumerate(plain)
        if c.isalnum() or (plain[at - 1 : at].isdigit() and plain[at + 1 : at + 2].isdigit() and c != " ")
    )


def check_wanted(text: str) -> None:
    if not _key(text):
        raise Failure("invalid_arguments", "`text` needs a letter or a digit")


def find(lines: list[Line], text: str) -> Iterator[Word]:
    """Yield each run of whole words on one line that spells the text."""
    wanted = _key(text)
    for line in lines:
        keys = [_key(word.text) for word in line]
        for start in range(len(line)):
            spelled, end = keys[start], start + 1
            while spelled and spelled != wanted and wanted.startswith(spelled) and end < len(line):
                spelled, end = spelled + keys[end], end + 1
            if spelled == wanted:
                yield joined(line[start:end])


def similar(lines: list[Line], text: str) -> list[str]:
    """Return what comes nearest to a text that is not there."""
    count = len(text.split())
    runs = (joined(line[at : at + count]).text for line in lines for at in range(len(line)))
    by_key = {_key(words): words for words in runs}
    return [by_key[key] for key in difflib.get_close_matches(_key(text), by_key, 5)]
