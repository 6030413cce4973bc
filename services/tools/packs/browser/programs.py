"""Running the programs that read a hostile file."""

import os
import signal
import subprocess
import tempfile
from typing import NamedTuple

from exchange import MAX_FILE, MIB, Failure

SECONDS = 120
MEMORY = 768 * MIB


class Ended(NamedTuple):
    status: int
    output: bytes
    complaint: str


def run(*command: str, given: bytes = b"") -> Ended:
    """Run a program within bounds on its time, memory and output. Passing one is a failure."""
    bounded = ["prlimit", f"--as={MEMORY}", f"--fsize={MAX_FILE}", "--core=0", "--", *command]
    # A sandbox has one CPU, on which OpenMP's threads would wait for each other.
    env = os.environ | {"OMP_THREAD_LIMIT": "1"}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            status = subprocess.run(
                bounded, input=given, stdout=out, stderr=err, env=env, timeout=SECONDS, check=False
            ).returncode
        except subprocess.TimeoutExpired:
            raise Failure("timeout", f"the file takes over {SECONDS} seconds to read") from None
        out.seek(0)
        err.seek(max(0, err.tell() - 400))
        ended = Ended(status, out.read(), " ".join(err.read().decode(errors="replace").split()))
    if status == -signal.SIGXFSZ or len(ended.output) >= MAX_FILE:
        raise Failure("limit", f"the file expands to more than {MAX_FILE // MIB} MiB")
    starved = any(sign in ended.complaint for sign in ("bad_alloc", "Out of memory", "NULL pointer"))
    if status == -signal.SIGKILL or (status and starved):
        raise Failure("limit", f"the file needs more than {MEMORY // MIB} MiB of memory to read")
    return ended
