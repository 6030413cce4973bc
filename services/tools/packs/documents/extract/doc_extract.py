"""doc.extract"""

from blocks import Table
from exchange import Failure, Json, given_file, serve
from formats import decode, detect, read
from from_pdf import Pdf
from to_text import write_text


def of_pdf(data: bytes, arguments: Json) -> Json:
    pdf = Pdf(data)
    first, last = arguments.get("first_page", 1), arguments.get("last_page")
    texts = pdf.pages(first, last, layout=arguments["layout"], ocr=arguments["ocr"])
    pages, offset = [], 0
    for number, text in texts.items():
        if arguments["offset"] <= offset + len(text) and offset <= arguments["offset"] + arguments["max_chars"]:
            pages.append({"number": number, "offset": offset, "chars": len(text)})
        offset += len(text) + 1
    whole = "\f".join(texts.values())
    return {"text": whole, "metadata": pdf.document.metadata, "page_count": pdf.count, "pages": pages}


def of_other(data: bytes, kind: str, arguments: Json) -> Json:
    if "first_page" in arguments or "last_page" in arguments:
        raise Failure("invalid_arguments", f"only a PDF has pages, and this is {kind}; use `offset`")
    if kind == "text":
        return {"text": decode(data, kind), "metadata": {}}
    document = read(data, kind)
    found = [block.rows for block in document.blocks if isinstance(block, Table)]
    tables, room = [], arguments["max_chars"]
    for rows in found:
        size = sum(len(cell) + 4 for row in rows for cell in row)
        if size > room:
            break
        tables.append(rows)
        room -= size
    text = write_text(document)
    return {"text": text, "metadata": document.metadata, "table_count": len(found), "tables": tables}


def call(arguments: Json) -> Json:
    data = given_file(arguments)
    kind = detect(data, arguments)
    result = of_pdf(data, arguments) if kind == "pdf" else of_other(data, kind, arguments)
    text, start = result["text"], arguments["offset"]
    end = start + arguments["max_chars"]
    return result | {"format": kind, "text": text[start:end], "total_chars": len(text), "truncated": end < len(text)}


serve(call)
