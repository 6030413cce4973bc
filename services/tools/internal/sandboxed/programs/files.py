"""The operations of the fs packs on one file, which run in a workspace."""

import binascii
import codecs
import contextlib
import fcntl
import json
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO

from protocol import ROOT, Failure, Json, inside, serve, shown

MAX_IMAGE_BYTES = 4 << 20
MAX_WHOLE_BYTES = 16 << 20  # of a file that is edited or searched
MAX_ENCODED_BYTES = 56 << 10  # of text as JSON, so that the tool layer never cuts it
SNIFFED_BYTES = 8 << 10

IMAGES = {
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"(?s)RIFF....WEBPVP": "image/webp",
}
TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


def must_be_file(path: str) -> os.stat_result:
    """Refuse a pipe too, which could block."""
    info = os.stat(path)
    if not stat.S_ISREG(info.st_mode):
        kind = "a folder" if stat.S_ISDIR(info.st_mode) else "not a regular file"
        raise Failure("invalid_arguments", f"{shown(path)} is {kind}")
    return info


def base64(content: bytes) -> str:
    return binascii.b2a_base64(content, newline=False).decode()


def as_text(content: bytes, whole: bool) -> str | None:
    """Decode content, less a character that was cut. Return None if it is not text."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(content, whole)
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def skip_lines(file: BinaryIO, count: int) -> None:
    while count > 0 and (piece := file.readline(1 << 20)):
        count -= piece.endswith(b"\n")


def read(arguments: Json) -> Json:
    path = inside(arguments["path"])
    size, offset = must_be_file(path).st_size, int(arguments["offset"])
    result: Json = {"path": shown(arguments["path"]), "size": size}
    with open(path, "rb") as file:
        start = file.read(SNIFFED_BYTES)
        for signature, media_type in IMAGES.items():
            if re.match(signature, start) and offset == 0 and size <= MAX_IMAGE_BYTES:
                data = base64(start + file.read(MAX_IMAGE_BYTES))
                name = os.path.basename(path)
                image = {"name": name, "media_type": media_type, "data": data}
                return result | {"encoding": "image", "content": "", "_media": [image]}
        file.seek(min(offset, size))
        skip_lines(file, int(arguments["start_line"]) - 1)
        offset, content = file.tell(), file.read(int(arguments["max_bytes"]))
    if "line_count" in arguments:
        lines = content.split(b"\n", int(arguments["line_count"]))
        if len(lines) > arguments["line_count"]:
            content = content[: len(content) - len(lines[-1])]
    text = as_text(content, offset + len(content) >= size)
    if text is None or b"\0" in start:
        result |= {"encoding": "base64", "content": base64(content)}
    else:
        while len(json.dumps(text, ensure_ascii=False).encode()) > MAX_ENCODED_BYTES:
            text = text[: len(text) // 2]
        result |= {"encoding": "text", "content": text}
        content = text.encode()
    if offset + len(content) < size:
        result["next_offset"] = offset + len(content)
    return result


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Make changes take turns, so that an edit never undoes another."""
    lock = os.open(ROOT, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def check_folders(path: str) -> None:
    """Refuse a path whose folders could not be made."""
    while not os.path.lexists(path := os.path.dirname(path)):
        pass
    if not os.path.isdir(path):
        raise Failure("invalid_arguments", f"{shown(path)} is a file, so nothing can be put below it")


def replace(path: str, content: bytes) -> None:
    """Put a whole file in place, or leave things as they were."""
    mode = 0o644
    if os.path.lexists(path):
        mode = stat.S_IMODE(must_be_file(path).st_mode)
        # A rename would get round the file's own permissions.
        os.close(os.open(path, os.O_WRONLY))
    check_folders(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = f"{os.path.dirname(path)}/.glovebox-{os.urandom(8).hex()}"
    try:
        with open(temporary, "xb") as file:
            file.write(content)
        os.chmod(temporary, mode)
        os.rename(temporary, path)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise OSError(error.errno, error.strerror, path) from None


def write(arguments: Json) -> Json:
    content = arguments["content"].encode()
    if arguments["encoding"] == "base64":
        try:
            content = binascii.a2b_base64(b"".join(content.split()), strict_mode=True)
        except binascii.Error as error:
            message = f"/content: expected base64 ({error})"
            raise Failure("invalid_arguments", message) from None
    with alone():
        replace(inside(arguments["path"]), content)
    return {"path": shown(arguments["path"]), "size": len(content)}


def edit(arguments: Json) -> Json:
    old, new = arguments["old_text"].encode(), arguments["new_text"].encode()
    path, name = inside(arguments["path"]), shown(arguments["path"])
    too_large = Failure("limit", f"an edit takes and makes at most 16 MiB of {name}")
    with alone():
        if must_be_file(path).st_size > MAX_WHOLE_BYTES:
            raise too_large
        with open(path, "rb") as file:
            content = file.read()
        first, count = content.find(old), content.count(old)
        if count == 0:
            hint = "; its lines end in \\r\\n" if b"\r\n" in content else ""
            message = f"old_text is not in {name}; it must match exactly{hint}"
            raise Failure("invalid_arguments", message)
        # Two matches that overlap count as one, and are as ambiguous.
        if not arguments["replace_all"] and content.find(old, first + 1) >= 0:
            raise Failure(
                "invalid_arguments",
                f"old_text is in {name} {max(count, 2)} times; add the text around it, or set replace_all",
            )
        if len(content) + count * (len(new) - len(old)) > MAX_WHOLE_BYTES:
            raise too_large
        replace(path, content.replace(old, new))
    line = content.count(b"\n", 0, first) + 1
    return {"path": name, "replacements": count, "line": line}


def delete(arguments: Json) -> Json:
    if arguments["path"] == ROOT:
        raise Failure("invalid_arguments", f"{ROOT} itself cannot be deleted")
    # A link is removed, and what it leads to stays.
    folder, name = os.path.split(arguments["path"])
    path = os.path.join(inside(folder), name)
    with alone():
        kind = TYPES.get(stat.S_IFMT(os.lstat(path).st_mode), "other")
        if kind != "folder":
            os.unlink(path)
        elif arguments["recursive"]:
            import shutil  # It is slow to load, and only this needs it.

            shutil.rmtree(path)
        elif os.listdir(path):
            message = f"{shown(path)} is a folder that is not empty; set recursive"
            raise Failure("invalid_arguments", message)
        else:
            os.rmdir(path)
    return {"path": shown(arguments["path"]), "type": kind}


def check(arguments: Json) -> Json:
    """Check the paths that another pack is about to read and write."""
    for path in arguments["read"].values():
        must_be_file(inside(path))
    for path in map(inside, arguments["write"].values()):
        check_folders(path)
        if os.path.exists(path):
            must_be_file(path)
    return {}


if __name__ == "__main__":
    serve({operation.__name__: operation for operation in (read, write, edit, delete, check)})
