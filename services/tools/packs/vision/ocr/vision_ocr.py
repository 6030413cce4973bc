"""vision.ocr"""

from exchange import Json, given_file, serve
from pictures import decode
from words import joined, read


def call(arguments: Json) -> Json:
    image = decode(given_file(arguments))
    lines = read(image, arguments["layout"])
    words = [word.json() for line in lines for word in line]
    limit = arguments["max_words"]
    return {
        "width": image.width,
        "height": image.height,
        "text": "\n".join(joined(line).text for line in lines),
        "words": words[:limit],
        "truncated": 0 < limit < len(words),
    }


serve(call)
