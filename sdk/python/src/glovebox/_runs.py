"""A command's result, and its output on the way there."""

import codecs
from dataclasses import dataclass, field
from typing import Literal

from ._errors import OutOfRangeError
from ._gen.glovebox.v1 import run_pb
from ._gen.glovebox.v1.artifact_pb import Artifact

MAX_COLLECTED = 4 << 20

_Decoder = codecs.getincrementaldecoder("utf-8")


@dataclass(frozen=True, slots=True)
class Output:
    """A piece of a command's or a cell's output."""

    stream: Literal["stdout", "stderr"]
    data: bytes
    text: str
    """The characters that `data` completes. Bytes that are not UTF-8 become U+FFFD."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Run:
    """A command that has ended."""

    id: str
    ending: str
    """`exited`, `signaled`, `timeout`, `out_of_memory`, `blocked_syscall`, `killed` or `lost`."""
    exit_code: int
    """The command's; 124 on timeout, 125 when lost, 126 or 127 when it could not start, 128+N on signal N."""
    stdout: str
    stderr: str
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)
    truncated: bool
    """Whether the command wrote more than this holds, which is the first 4 MiB of each stream."""
    message: str
    """What happened and what to do about it, when the exit code does not say."""
    limits_hit: list[str]
    denials: list[run_pb.Denial]
    """What egress refused while the command ran."""
    artifacts: list[Artifact]
    withheld: bool
    """Whether the output was staged instead, because the key is not cleared for the task's labels."""
    sandbox_id: str
    task_id: str
    isolation: str
    emulated: bool

    @property
    def ok(self) -> bool:
        """Whether the command exited with 0."""
        return self.ending == "exited" and self.exit_code == 0


class OutputTrack:
    """Passes on each byte of one stream exactly once, whatever a resumed connection repeats."""

    def __init__(self, name: Literal["stdout", "stderr"], offset: int | None) -> None:
        self.offset = offset
        """Where to resume. None stands for the earliest byte that is kept."""
        self.kept = bytearray()
        self.truncated = False
        self.lacks_start = False
        self._name = name
        self._decoder = _Decoder("replace")

    def take(self, offset: int, data: bytes) -> Output | None:
        if self.offset is None:
            self.offset, self.lacks_start = offset, offset > 0
        if offset > self.offset:
            raise OutOfRangeError(f"bytes {self.offset} to {offset} of {self._name} are no longer kept")
        if not (data := data[self.offset - offset :]):
            return None
        self.offset += len(data)
        room = MAX_COLLECTED - len(self.kept)
        self.kept += data[:room]
        self.truncated |= len(data) > room
        return Output(self._name, data, self._decoder.decode(data))

    def end(self) -> Output | None:
        """Returns what stands for a last character that was never completed."""
        text = self._decoder.decode(b"", final=True)
        return Output(self._name, b"", text) if text else None

    def text(self) -> str:
        return _Decoder("replace").decode(self.kept, final=not self.truncated)


def finished_run(run: run_pb.Run, stdout: OutputTrack, stderr: OutputTrack) -> Run:
    return Run(
        id=run.id,
        ending=run.ending,
        exit_code=run.exit_code,
        stdout=stdout.text(),
        stderr=stderr.text(),
        stdout_bytes=bytes(stdout.kept),
        stderr_bytes=bytes(stderr.kept),
        truncated=run.truncated or any(track.truncated or track.lacks_start for track in (stdout, stderr)),
        message=run.message,
        limits_hit=list(run.limits_hit),
        denials=list(run.denials),
        artifacts=list(run.artifacts),
        withheld=run.withheld,
        sandbox_id=run.sandbox_id,
        task_id=run.task_id,
        isolation=run.isolation,
        emulated=run.emulated,
    )
