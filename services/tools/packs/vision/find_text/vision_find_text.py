"""vision.find_text"""

from exchange import Json, given_file, serve
from pictures import decode
from words import check_wanted, find, read, similar

MAX_MATCHES = 200


def call(arguments: Json) -> Json:
    text = arguments["text"]
    check_wanted(text)
    image = decode(given_file(arguments))
    lines = read(image, arguments["layout"])
    matches = [match.json() for match in find(lines, text)]
    return {
        "width": image.width,
        "height": image.height,
        "count": len(matches),
        "matches": matches[:MAX_MATCHES],
        "similar": [] if matches else similar(lines, text),
    }


serve(call)
