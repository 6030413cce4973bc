import base64
import json
import sys
import time


def progress(done: int, total: int) -> None:
    print("::progress", json.dumps({"done": done, "total": total}), file=sys.stderr, flush=True)


def media(name: str, media_type: str, data: bytes) -> dict[str, str]:
    return {"name": name, "media_type": media_type, "data": base64.b64encode(data).decode()}


names = {"progress": progress, "media": media, "time": time}
with open("/inputs/arguments.json") as arguments:
    exec(json.load(arguments)["code"], names)
json.dump(names["result"], sys.stdout)
