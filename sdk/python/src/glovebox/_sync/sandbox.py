# Generated from _async/sandbox.py by sdk/python/generate.py. DO NOT EDIT.
"""A sandbox that outlives its commands."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self, Unpack

from protobuf.wkt import Timestamp

from .. import _blocking as system
from .._cells import Cell
from .._errors import AbortedError, denied
from .._gen.glovebox.v1 import file_pb, metric_pb, port_pb, run_pb, sandbox_pb, snapshot_pb
from .._options import (
    CellOptions,
    Command,
    CommandOptions,
    Language,
    SandboxOptions,
    Seconds,
    User,
    cell_request,
    command_request,
    duration,
    idempotency_header,
    sandbox_request,
)
from .._runs import Run
from . import transfer
from .cells import Kernels, RunningCell, start_cell
from .files import Files
from .link import LONG_POLL, POLL_INTERVAL, Link, clean_up, default_link
from .process import Process, run_command, start_command

if TYPE_CHECKING:
    from .client import Client


class Sandbox:
    """A handle on one sandbox, from `create` or `connect`. It is safe for concurrent use.

    Leaving a `with` block, for whatever reason, kills a sandbox that this handle made.
    """

    id: str
    task_id: str
    files: Files
    kernels: Kernels

    def __init__(self, link: Link, info: sandbox_pb.Sandbox, *, owned: bool, user: str = "") -> None:
        self.id, self.task_id = info.id, info.task_id
        self.files = Files(link, info.id, user)
        self.kernels = Kernels(link, info.id)
        self._link, self._first, self._user = link, info, user
        # A forked child that leaves the block must not end its parent's sandbox.
        self._owner = os.getpid() if owned else None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    @staticmethod
    @system.opening
    def create(*, client: Client | None = None, **options: Unpack[SandboxOptions]) -> Sandbox:
        """Returns once the sandbox can run a command. If it needs an approval that is not given, raises DeniedError."""
        return Sandboxes(client._link if client else default_link()).create(**options)

    @staticmethod
    @system.opening
    def connect(sandbox_id: str, *, client: Client | None = None) -> Sandbox:
        """Returns a handle on an existing sandbox. A `with` block on it kills nothing."""
        return Sandboxes(client._link if client else default_link()).connect(sandbox_id)

    def as_user(self, user: User) -> Sandbox:
        """Returns a handle whose commands and file calls act as that user."""
        return Sandbox(self._link, self._first, owned=False, user=user)

    def run(
        self,
        command: Command,
        *,
        stdin: system.Source | None = None,
        check: bool = False,
        **options: Unpack[CommandOptions],
    ) -> Run:
        """Runs a command and waits for it. A string runs in /bin/sh; a list is a program and its arguments.

        A command that fails is a result, unless `check` is set. If the wait is interrupted, the command is killed.
        """
        request = command_request(self.id, self._user, command, options)
        return run_command(self._link, request, options, stdin, check)

    @system.opening
    def start(
        self,
        command: Command,
        *,
        stdin: system.Source | None = None,
        open_stdin: bool | None = None,
        drop_output: bool = False,
        **options: Unpack[CommandOptions],
    ) -> Process:
        """Starts a command in the background.

        It waits once 4 MiB of a stream are unread, unless `drop_output` lets the oldest go.
        `open_stdin` keeps its input open for `write`, and is the default on a terminal.
        """
        request = command_request(self.id, self._user, command, options)
        request.open_stdin = request.terminal is not None if open_stdin is None else open_stdin
        request.drop_output = drop_output
        return start_command(self._link, request, options, stdin)

    def runs(self, *, state: Literal["running", "finished", "all"] = "all") -> Iterator[run_pb.Run]:
        """Yields its runs without their output, newest first."""
        return self._link.pages(self._link.api.runs.list_runs, run_pb.ListRunsRequest(sandbox_id=self.id, state=state))

    def run_cell(self, code: str, *, language: Language = "python", **options: Unpack[CellOptions]) -> Cell:
        """Runs code in the language's default kernel, which keeps its state. An interrupted wait interrupts it."""
        with self.start_cell(code, language=language, **options) as cell:
            return cell.wait()

    @system.opening
    def start_cell(
        self, code: str, *, language: Language = "python", **options: Unpack[CellOptions]
    ) -> RunningCell:
        """Is `run_cell` without the wait."""
        return start_cell(self._link, cell_request(self.id, code, language, "", options), options)

    def add_input(
        self, name: str, data: system.Source, *, label: str = "", redact: bool = False
    ) -> file_pb.FileInfo:
        """Places a read-only file under /inputs. The task carries its label for life."""
        first = {"header": file_pb.UploadHeader(sandbox_id=self.id, path=name), "label": label, "redact": redact}
        call = self._link.api.files.add_input
        return transfer.send_again(
            self._link, data, lambda: transfer.send(call, file_pb.AddInputRequest, first, data), repeatable=False
        )

    def preview(self, port: int, *, ttl: Seconds | None = None) -> port_pb.Preview:
        """Makes a private URL to a port, which works for an hour unless `ttl` says otherwise."""
        request = port_pb.CreatePreviewRequest(sandbox_id=self.id, port=port, ttl=duration(ttl))
        return self._link.create(self._link.api.ports.create_preview, request, idempotency_header(None))

    def previews(self) -> Iterator[port_pb.Preview]:
        """Yields its previews that have not expired, without their tokens."""
        return self._link.pages(self._link.api.ports.list_previews, port_pb.ListPreviewsRequest(sandbox_id=self.id))

    def ports(self) -> list[int]:
        """Returns the TCP ports on which it listens."""
        request = port_pb.ListPortsRequest(sandbox_id=self.id)
        return list((self._link.repeat(self._link.api.ports.list_ports, request)).items)

    def samples(self, *, since: datetime | None = None) -> list[metric_pb.Sample]:
        """Returns its recent use of CPU, memory and disk, oldest first."""
        start = Timestamp.from_datetime(since.astimezone()) if since else None
        request = metric_pb.ListSamplesRequest(sandbox_id=self.id, since=start)
        return list((self._link.repeat(self._link.api.metrics.list_samples, request)).items)

    def info(self) -> sandbox_pb.Sandbox:
        """Returns its state now."""
        return self._link.repeat(self._link.api.sandboxes.get_sandbox, sandbox_pb.GetSandboxRequest(id=self.id))

    def extend(self, ttl: Seconds, *, exact: bool = False) -> sandbox_pb.Sandbox:
        """Makes it live at least `ttl` from now. With `exact`, that may shorten its life."""
        request = sandbox_pb.ExtendSandboxRequest(id=self.id, ttl=duration(ttl), exact=exact)
        return self._link.repeat(self._link.api.sandboxes.extend_sandbox, request)

    def pause(self) -> sandbox_pb.Sandbox:
        """Returns once it and its clocks stand still."""
        request = sandbox_pb.PauseSandboxRequest(id=self.id)
        return self._link.repeat(self._link.api.sandboxes.pause_sandbox, request)

    def resume(self) -> sandbox_pb.Sandbox:
        """Returns once it runs again. Its commands go on."""
        request = sandbox_pb.ResumeSandboxRequest(id=self.id)
        return self._link.repeat(self._link.api.sandboxes.resume_sandbox, request)

    @system.opening
    def fork(
        self, *, ttl: Seconds | None = None, task_id: str = "", on_waiting: Callable[[str], object] | None = None
    ) -> Sandbox:
        """Returns a copy of the sandbox as it is now."""
        return (self.fork_many(1, ttl=ttl, task_id=task_id, on_waiting=on_waiting))[0]

    def fork_many(
        self,
        count: int,
        *,
        ttl: Seconds | None = None,
        task_id: str = "",
        on_waiting: Callable[[str], object] | None = None,
    ) -> list[Sandbox]:
        """Returns copies of the sandbox as it is at one moment: all of them, or none."""
        if count < 1:
            raise ValueError("count must be at least 1")
        link = self._link
        request = sandbox_pb.ForkSandboxRequest(id=self.id, count=count, task_id=task_id, ttl=duration(ttl))
        reply = link.create(
            link.api.sandboxes.fork_sandbox, request, idempotency_header(None), lambda made: _kill(link, made.items)
        )
        return _await_start(link, reply.items, on_waiting)

    def snapshot(self, *, name: str = "", ttl: Seconds | None = None) -> snapshot_pb.Snapshot:
        """Stores its state, from which `create(snapshot_id=...)` makes sandboxes. This one goes on."""
        request = snapshot_pb.CreateSnapshotRequest(sandbox_id=self.id, name=name, ttl=duration(ttl))
        return self._link.create(self._link.api.snapshots.create_snapshot, request, idempotency_header(None))

    def kill(self) -> sandbox_pb.Sandbox:
        """Ends it and its commands. Killing one that has ended changes nothing."""
        request = sandbox_pb.KillSandboxRequest(id=self.id)
        return self._link.repeat(self._link.api.sandboxes.kill_sandbox, request)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._owner != os.getpid():
            return
        otherwise = f"{self.id} could not be killed, and lives until it expires"
        if error is not None:
            clean_up(error, otherwise, self.kill)
            return
        try:
            self.kill()
        except BaseException as interruption:
            if not isinstance(interruption, Exception):
                clean_up(interruption, otherwise, self.kill)
            raise


class Sandboxes:
    """The tenant's sandboxes."""

    def __init__(self, link: Link) -> None:
        self._link = link

    @system.opening
    def create(self, **options: Unpack[SandboxOptions]) -> Sandbox:
        """Returns once the sandbox can run a command. If it needs an approval that is not given, raises DeniedError."""
        link, request = self._link, sandbox_request(options)
        key = idempotency_header(options.get("idempotency_key"))
        info = link.create(link.api.sandboxes.create_sandbox, request, key, lambda made: _kill(link, [made]))
        return (_await_start(link, [info], options.get("on_waiting")))[0]

    @system.opening
    def connect(self, sandbox_id: str) -> Sandbox:
        """Returns a handle on an existing sandbox. A `with` block on it kills nothing."""
        request = sandbox_pb.GetSandboxRequest(id=sandbox_id)
        info = self._link.repeat(self._link.api.sandboxes.get_sandbox, request)
        return Sandbox(self._link, info, owned=False)

    def list(
        self,
        *,
        state: Literal["live", "ended", "all"] = "live",
        task_id: str = "",
        metadata: Mapping[str, str] | None = None,
    ) -> Iterator[sandbox_pb.Sandbox]:
        """Yields sandboxes, newest first. With `metadata`, only those that have all of it."""
        wanted = [f"{name}={value}" for name, value in (metadata or {}).items()]
        request = sandbox_pb.ListSandboxesRequest(state=state, task_id=task_id, metadata=wanted)
        return self._link.pages(self._link.api.sandboxes.list_sandboxes, request)


def _kill(link: Link, made: Sequence[sandbox_pb.Sandbox]) -> None:
    for info in made:
        link.repeat(link.api.sandboxes.kill_sandbox, sandbox_pb.KillSandboxRequest(id=info.id))


def _await_start(
    link: Link, made: Sequence[sandbox_pb.Sandbox], on_waiting: Callable[[str], object] | None
) -> list[Sandbox]:
    """Unless all start, all are killed, so that a later approval starts nothing that nobody waits for."""
    try:
        return [Sandbox(link, _started(link, info, on_waiting), owned=True) for info in made]
    except BaseException as cause:
        clean_up(cause, "what waits could not be withdrawn, and starts if approved", lambda: _kill(link, made))
        raise


def _started(
    link: Link, info: sandbox_pb.Sandbox, on_waiting: Callable[[str], object] | None
) -> sandbox_pb.Sandbox:
    if info.state == "waiting":
        system.notify(on_waiting, info.approval_id)
    due = time.monotonic()
    while info.state in ("waiting", "starting"):
        system.sleep(max(0, due - time.monotonic()))
        due = time.monotonic() + POLL_INTERVAL
        request = sandbox_pb.GetSandboxRequest(id=info.id, wait=duration(LONG_POLL))
        info = link.repeat(link.api.sandboxes.get_sandbox, request)
    if info.state == "denied":
        raise denied(approval_id=info.approval_id, sandbox_id=info.id, reason=info.message)
    if info.state == "ended":
        raise AbortedError(f"{info.id} has ended: {info.message or info.ending}")
    return info
