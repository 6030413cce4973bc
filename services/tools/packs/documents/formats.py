"""Telling what a file is, and reading those that are text."""

import codecs
import re
from pathlib import PurePosixPath

from blocks import Block, Document, Span
from exchange import Failure, Json
from from_docx import read_docx
from from_html import read_html
from programs import run

SUFFIXES = {"pdf": ".pdf", "docx": ".docx", "html": ".html", "markdown": ".md", "text": ".txt"}
BY_SUFFIX = {suffix: name for name, suffix in SUFFIXES.items()} | {".htm": "html", ".markdown": "markdown"}
OLE = b"\xd0\xcf\x11\xe0"
UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def detect(data: bytes, arguments: Json) -> str:
    """Go by a binary file's content, and by `format`, the name or the content for the rest."""
    if data.startswith(OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Failure("invalid_arguments", "the Office file is encrypted, and needs a password")
        raise Failure("invalid_arguments", "the file is in an old Office format; save it as DOCX")
    stated: str | None = arguments.get("format")
    if data.startswith((b"%PDF-", b"PK\3\4")):
        found = "pdf" if data.startswith(b"%PDF-") else "docx"
        if stated not in (None, found):
            raise Failure("invalid_arguments", f"`format` is {stated}, but the file looks like {found}")
        return found
    if named := stated or BY_SUFFIX.get(PurePosixPath(arguments.get("path", "")).suffix.lower()):
        return named
    return "html" if re.match(r"\s*<[a-zA-Z!?]", decode(data[:1024], "text")) else "text"


def decode(data: bytes, kind: str) -> str:
    if data.startswith(UTF16):
        return data.decode("utf-16", errors="replace").replace("\r\n", "\n")
    if b"\0" in data:
        raise Failure("invalid_arguments", "the file is not PDF, DOCX, HTML, Markdown or text")
    declared = re.search(rb"<meta[^>]+charset=[\"']?([\w-]{1,40})", data[:2048], re.IGNORECASE)
    guesses = ["utf-8-sig", *([declared[1].decode()] if declared and kind == "html" else [])]
    for encoding in guesses:
        try:
            return data.decode(encoding).replace("\r\n", "\n")
        except (ValueError, LookupError):
            continue
    return data.decode("cp1252", errors="replace").replace("\r\n", "\n")


def markdown_html(data: bytes) -> str:
    """Return Markdown as a fragment of HTML, without its raw HTML and its links to scripts."""
    extensions = ["-e", "table", "-e", "strikethrough", "-e", "autolink"]
    ended = run("cmark-gfm", *extensions, given=decode(data, "markdown").encode())
    if ended.status:
        raise Failure("failed", f"the Markdown cannot be read: {ended.complaint}")
    return ended.output.decode(errors="replace")


def read(data: bytes, kind: str) -> Document:
    """Read any format but PDF."""
    match kind:
        case "docx":
            return read_docx(data)
        case "html":
            return read_html(decode(data, kind))
        case "markdown":
            return read_html(markdown_html(data))
    document = Document()
    for paragraph in re.split(r"\n\s*\n", decode(data, kind)):
        document.add(Block(spans=[Span(paragraph)]))
    return document
