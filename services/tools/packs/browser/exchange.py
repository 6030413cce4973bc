"""What a pack is given and gives back: arguments, files, progress, a result or a failure."""

import base64
import binascii
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

Json = dict[str, Any]
Code = Literal["invalid_arguments", "not_found", "timeout", "limit", "failed"]

MIB = 1 << 20
MAX_FILE = 32 * MIB
MAX_MEDIA = 2 * MIB


class Failure(Exception):
    """Ends a call, with words for the model."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code: Code = code


def serve(call: Callable[[Json], Json]) -> None:
    """Answer one call. Its arguments fit the pack's schema, and have its defaults."""
    # A schema takes 2.0 for an integer.
    arguments = json.loads(Path("/inputs/arguments.json").read_bytes(), parse_float=_number)
    try:
        result = call(arguments)
    except Failure as failure:
        result = {"error": {"code": failure.code, "message": str(failure)[:2000]}}
    except MemoryError:
        result = {"error": {"code": "limit", "message": "it needs too much memory"}}
    # A page's text can hold half of a surrogate pair.
    sys.stdout.buffer.write(json.dumps(result, ensure_ascii=False).encode(errors="replace"))
    sys.exit(1 if "error" in result else 0)


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def progress(done: int, total: int, message: str) -> None:
    news = json.dumps({"done": done, "total": total, "message": message})
    print("::progress", news, file=sys.stderr, flush=True)


def given_file(arguments: Json) -> bytes:
    """Return the file that `path` names in the workspace, or that `base64` holds."""
    if ("path" in arguments) == ("base64" in arguments):
        raise Failure("invalid_arguments", "give either `path`, with `workspace`, or `base64`")
    if "path" in arguments:
        with Path("/inputs/files/path").open("rb") as file:
            data = file.read(MAX_FILE + 1)
    else:
        text = "".join(arguments["base64"].split())
        try:
            data = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except (binascii.Error, ValueError) as error:
            raise Failure("invalid_arguments", f"`base64` is not base64: {error}") from error
    if len(data) > MAX_FILE:
        raise Failure("limit", f"the file is larger than {MAX_FILE // MIB} MiB")
    if not data:
        raise Failure("invalid_arguments", "the file is empty")
    return data


def deliver(arguments: Json, name: str, data: bytes) -> Json:
    """Send a file to the workspace if `output_path` asks for that, or else make it an artifact."""
    if len(data) > MAX_FILE:
        raise Failure("limit", f"the result is larger than {MAX_FILE // MIB} MiB")
    if "output_path" not in arguments:
        Path("/outputs", name).write_bytes(data)
        return {"artifact": name, "bytes": len(data)}
    Path("/tmp", name).write_bytes(data)
    return {
        "path": arguments["output_path"],
        "bytes": len(data),
        "_files": [{"from": f"/tmp/{name}", "argument": "output_path"}],
    }


def media(name: str, media_type: str, data: bytes) -> Json:
    """Return the part of a result that shows a file to the model."""
    encoded = base64.b64encode(data).decode()
    return {"_media": [{"name": name, "media_type": media_type, "data": encoded}]}
