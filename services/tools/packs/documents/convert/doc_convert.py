"""doc.convert"""

from html import escape
from pathlib import PurePosixPath

from blocks import Document
from capture import print_pdf
from exchange import Failure, Json, deliver, given_file, serve
from formats import BY_SUFFIX, SUFFIXES, decode, detect, markdown_html, read
from from_pdf import Pdf
from page import blank
from to_docx import write_docx
from to_html import whole_page, write_html
from to_text import write_markdown, write_text

LOAD_SECONDS = 60


def printed(html: str, arguments: Json) -> bytes:
    """Print HTML that runs no script, fetches nothing, and has no address from which files open."""
    with blank({"timeout_seconds": LOAD_SECONDS}, online=False) as page:
        page.call("Emulation.setScriptExecutionDisabled", value=True)
        # A refresh that merely failed would put an error page in the document's place.
        page.call("Fetch.enable")
        page.call("Page.setDocumentContent", frameId=page.tabs.current.frame, html=html)
        return print_pdf(page, arguments)


def convert(data: bytes, source: str, arguments: Json) -> bytes:
    def document() -> Document:
        return Pdf(data).paragraphs(ocr=arguments["ocr"]) if source == "pdf" else read(data, source)

    def html() -> str:
        # These keep more than blocks would.
        match source:
            case "html":
                return decode(data, source)
            case "markdown":
                return whole_page(markdown_html(data))
            case "text":
                return whole_page(f"<pre>\n{escape(decode(data, source))}</pre>\n")
        return write_html(document())

    match arguments["to"]:
        case "pdf":
            return printed(html(), arguments)
        case "docx":
            return write_docx(document())
        case "html":
            text = html()
        case "markdown":
            text = write_markdown(document()) + "\n"
        case _:
            text = write_text(document()) + "\n"
    return text.encode(errors="replace")


def call(arguments: Json) -> Json:
    data, target = given_file(arguments), arguments["to"]
    source = detect(data, arguments)
    if source == target:
        raise Failure("invalid_arguments", f"the file is {source} already")
    named = BY_SUFFIX.get(PurePosixPath(arguments.get("output_path", "")).suffix.lower(), target)
    if named != target:
        raise Failure("invalid_arguments", f"`to` is {target}, but `output_path` is named as {named}")
    made = convert(data, source, arguments)
    result = {"from": source, "to": target} | deliver(arguments, "document" + SUFFIXES[target], made)
    if target not in ("pdf", "docx"):
        text, limit = made.decode(), arguments["max_chars"]
        result |= {"text": text[:limit], "truncated": len(text) > limit}
    return result


serve(call)
