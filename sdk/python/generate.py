"""Writes the modules that follow from others: `_sync` from `_async`, and `v1` from the generated messages."""

import re
import shutil
from pathlib import Path

PACKAGE = Path(__file__).parent / "src" / "glovebox"

TO_SYNC = [
    (r"\basync (def|with|for)\b", r"\1"),
    (r"\bawait ", ""),
    (r"\bAwaitable\[(\w+)\]", r"\1"),
    (r"\bAsync(?=[A-Z])", ""),
    (r"\bStopAsyncIteration\b", "StopIteration"),
    (r"\b__a(enter|exit|iter|next)__\b", r"__\1__"),
    (r"\ba(iter|next|close|closing)\b", r"\1"),
    (r"\b_awaiting\b", "_blocking"),
    (r"ServiceClient\b", "ServiceClientSync"),
    (r"\bdef (intercept_\w+)", r"def \1_sync"),
]


def header(source: str) -> str:
    return f"# Generated from {source} by sdk/python/generate.py. DO NOT EDIT.\n"


def to_sync(text: str) -> str:
    for pattern, replacement in TO_SYNC:
        text = re.sub(pattern, replacement, text)
    return text


def write_sync() -> None:
    target = PACKAGE / "_sync"
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    for source in (PACKAGE / "_async").glob("*.py"):
        (target / source.name).write_text(header(f"_async/{source.name}") + to_sync(source.read_text()))


def write_messages() -> None:
    lines = [header("_gen"), '"""The messages of the API: what its generated clients take and return."""\n\n']
    for module in sorted((PACKAGE / "_gen" / "glovebox" / "v1").glob("*_pb.py")):
        for name in sorted(re.findall(r"^class (\w+)\(", module.read_text(), re.MULTILINE)):
            lines.append(f"from ._gen.glovebox.v1.{module.stem} import {name} as {name}\n")
    (PACKAGE / "v1.py").write_text("".join(lines))


if __name__ == "__main__":
    write_sync()
    write_messages()
