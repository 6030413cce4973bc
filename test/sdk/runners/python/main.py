"""The Python runner of the scenarios. With `sync` it derives its operations as the SDK derives its sync layer."""

import asyncio
import json
import runpy
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main(layer):
    text = (HERE / "operations.py").read_text()
    if layer == "sync":
        text = runpy.run_path(str(HERE.parents[3] / "sdk/python/generate.py"))["to_sync"](text)
    module = {"__name__": "operations"}
    exec(compile(text, HERE / "operations.py", "exec"), module)
    runner = module["Runner"]()

    def reply(answer):
        print(json.dumps(answer), flush=True)

    async def serve():
        while line := await asyncio.to_thread(sys.stdin.readline):
            reply(await runner.perform(**json.loads(line)))

    if layer == "async":
        return asyncio.run(serve())
    for line in sys.stdin:
        reply(runner.perform(**json.loads(line)))


if __name__ == "__main__":
    main(sys.argv[1])
