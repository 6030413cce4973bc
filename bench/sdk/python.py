"""Reads one contender's name a line, runs `true` once that way in the given sandbox, and prints the milliseconds."""

import asyncio
import http.client
import json
import os
import sys
import time
from urllib.parse import urlsplit

from glovebox import AsyncSandbox, Sandbox

ADDRESS = urlsplit(os.environ["GLOVEBOX_URL"])
AUTHORIZATION = f"Bearer {os.environ['GLOVEBOX_KEY']}"
SANDBOX_ID = sys.argv[1]


def body() -> bytes:
    return json.dumps({"sandboxId": SANDBOX_ID, "command": ["true"]}).encode()


def raw(connection: http.client.HTTPConnection) -> int:
    connection.request("POST", "/v1/runs", body(), {"Authorization": AUTHORIZATION})
    return int(json.load(connection.getresponse())["exitCode"])


async def raw_async(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> int:
    """The least that HTTP allows, which is faster than any library."""
    content = body()
    head = f"Host: {ADDRESS.netloc}\r\nAuthorization: {AUTHORIZATION}\r\nContent-Length: {len(content)}"
    writer.write(f"POST /v1/runs HTTP/1.1\r\n{head}\r\n\r\n".encode() + content)
    reply = (await reader.readuntil(b"\r\n\r\n")).lower()
    if b"content-length:" in reply:
        content = await reader.readexactly(int(reply.split(b"content-length:")[1].split()[0]))
    else:
        content = b""
        while size := int(await reader.readline(), 16):
            content += (await reader.readexactly(size + 2))[:-2]
        await reader.readline()
    return int(json.loads(content)["exitCode"])


async def main() -> None:
    sandbox, async_sandbox = Sandbox.connect(SANDBOX_ID), await AsyncSandbox.connect(SANDBOX_ID)
    connection = http.client.HTTPConnection(ADDRESS.netloc)
    reader, writer = await asyncio.open_connection(ADDRESS.hostname, ADDRESS.port)
    for line in sys.stdin:
        began = time.perf_counter()
        match line.strip():
            case "sync":
                code = sandbox.run(["true"]).exit_code
            case "sync-raw":
                code = raw(connection)
            case "async":
                code = (await async_sandbox.run(["true"])).exit_code
            case "async-raw":
                code = await raw_async(reader, writer)
            case name:
                sys.exit(f"there is no contender {name!r}")
        took = time.perf_counter() - began
        if code != 0:
            sys.exit(f"{line.strip()}: the exit code is {code}")
        print(took * 1000, flush=True)


asyncio.run(main())
