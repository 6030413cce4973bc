"""Reads the call's arguments, which fit the manifest's schema, and prints the result as one JSON object."""

import json
import sys
from pathlib import Path

arguments = json.loads(Path("/inputs/arguments.json").read_bytes())
words = arguments["text"].split()
if not words:
    print(json.dumps({"error": {"code": "invalid_arguments", "message": "the text has no words"}}))
    sys.exit(1)
print(json.dumps({"words": len(words)}))
