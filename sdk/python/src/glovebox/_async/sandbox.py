"""A sandbox that outlives its commands."""

from __future__ import annotations

import os
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self, Unpack

from protobuf.wkt import Timestamp

from .. import _awaiting as system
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
from .cells import AsyncKernels, AsyncRunningCell, start_cell
from .files import AsyncFiles
from .link import LONG_POLL, POLL_INTERVAL, AsyncLink, clean_up, default_link
from .process import AsyncProcess, run_command, start_command

if TYPE_CHECKING:
    from .client import AsyncClient


class AsyncSandbox:
    """A handle on one sandbox, from `create` or `connect`. It is safe for concurrent use.

    Leaving a `with` block, for whatever reason, kills a sandbox that this handle made.
    """

    id: str
    task_id: str
    files: AsyncFiles
    kernels: AsyncKernels

    def __init__(self, link: AsyncLink, info: sandbox_pb.Sandbox, *, owned: bool, user: str = "") -> None:
        self.id, self.task_id = info.id, info.task_id
        self.files = AsyncFiles(link, info.id, user)
        self.kernels = AsyncKernels(link, info.id)
        self._link, self._first, self._user = link, info, user
        # A forked child that leaves the block must not end its parent's sandbox.
        self._owner = os.getpid() if owned else None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    @staticmethod
    @system.opening
    async def create(*, client: AsyncClient | None = None, **options: Unpack[SandboxOptions]) -> AsyncSandbox:
        """Returns once the sandbox can run a command. If it needs an approval that is not given, raises DeniedError."""
        return await AsyncSandboxes(client._link if client else default_link()).create(**options)

    @staticmethod
    @system.opening
    async def connect(sandbox_id: str, *, client: AsyncClient | None = None) -> AsyncSandbox:
        """Returns a handle on an existing sandbox. A `with` block on it kills nothing."""
        return await AsyncSandboxes(client._link if client else default_link()).connect(sandbox_id)

    def as_user(self, user: User) -> AsyncSandbox:
        """Returns a handle whose commands and file calls act as that user."""
        return AsyncSandbox(self._link, self._first, owned=False, user=user)

    async def run(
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
        return await run_command(self._link, request, options, stdin, check)

    @system.opening
    async def start(
        self,
        command: Command,
        *,
        stdin: system.Source | None = None,
        open_stdin: bool | None = None,
        drop_output: bool = False,
        **options: Unpack[CommandOptions],
    ) -> AsyncProcess:
        """Starts a command in the background.

        It waits once 4 MiB of a stream are unread, unless `drop_output` lets the oldest go.
        `open_stdin` keeps its input open for `write`, and is the default on a terminal.
        """
        request = command_request(self.id, self._user, command, options)
        request.open_stdin = request.terminal is not None if open_stdin is None else open_stdin
        request.drop_output = drop_output
        return await start_command(self._link, request, options, stdin)

    def runs(self, *, state: Literal["running", "finished", "all"] = "all") -> AsyncIterator[run_pb.Run]:
        """Yields its runs without their output, newest first."""
        return self._link.pages(self._link.api.runs.list_runs, run_pb.ListRunsRequest(sandbox_id=self.id, state=state))

    async def run_cell(self, code: str, *, language: Language = "python", **options: Unpack[CellOptions]) -> Cell:
        """Runs code in the language's default kernel, which keeps its state. An interrupted wait interrupts it."""
        async with self.start_cell(code, language=language, **options) as cell:
            return await cell.wait()

    @system.opening
    async def start_cell(
        self, code: str, *, language: Language = "python", **options: Unpack[CellOptions]
    ) -> AsyncRunningCell:
        """Is `run_cell` without the wait."""
        return await start_cell(self._link, cell_request(self.id, code, language, "", options), options)

    async def add_input(
        self, name: str, data: system.Source, *, label: str = "", redact: bool = False
    ) -> file_pb.FileInfo:
        """Places a read-only file under /inputs. The task carries its label for life."""
        first = {"header": file_pb.UploadHeader(sandbox_id=self.id, path=name), "label": label, "redact": redact}
        call = self._link.api.files.add_input
        return await transfer.send_again(
            self._link, data, lambda: transfer.send(call, file_pb.AddInputRequest, first, data), repeatable=False
        )

    async def preview(self, port: int, *, ttl: Seconds | None = None) -> port_pb.Preview:
        """Makes a private URL to a port, which works for an hour unless `ttl` says otherwise."""
        request = port_pb.CreatePreviewRequest(sandbox_id=self.id, port=port, ttl=duration(ttl))
        return await self._link.create(self._link.api.ports.create_preview, request, idempotency_header(None))

    def previews(self) -> AsyncIterator[port_pb.Preview]:
        """Yields its previews that have not expired, without their tokens."""
        return self._link.pages(self._link.api.ports.list_previews, port_pb.ListPreviewsRequest(sandbox_id=self.id))

    async def ports(self) -> list[int]:
        """Returns the TCP ports on which it listens."""
        request = port_pb.ListPortsRequest(sandbox_id=self.id)
        return list((await self._link.repeat(self._link.api.ports.list_ports, request)).items)

    async def samples(self, *, since: datetime | None = None) -> list[metric_pb.Sample]:
        """Returns its recent use of CPU, memory and disk, oldest first."""
        start = Timestamp.from_datetime(since.astimezone()) if since else None
        request = metric_pb.ListSamplesRequest(sandbox_id=self.id, since=start)
        return list((await self._link.repeat(self._link.api.metrics.list_samples, request)).items)

    async def info(self) -> sandbox_pb.Sandbox:
        """Returns its state now."""
        return await self._link.repeat(self._link.api.sandboxes.get_sandbox, sandbox_pb.GetSandboxRequest(id=self.id))

    async def extend(self, ttl: Seconds, *, exact: bool = False) -> sandbox_pb.Sandbox:
        """Makes it live at least `ttl` from now. With `exact`, that may shorten its life."""
        request = sandbox_pb.ExtendSandboxRequest(id=self.id, ttl=duration(ttl), exact=exact)
        return await self._link.repeat(self._link.api.sandboxes.extend_sandbox, request)

    async def pause(self) -> sandbox_pb.Sandbox:
        """Returns once it and its clocks stand still."""
        request = sandbox_pb.PauseSandboxRequest(id=self.id)
        return await self._link.repeat(self._link.api.sandboxes.pause_sandbox, request)

    async def resume(self) -> sandbox_pb.Sandbox:
        """Returns once it runs again. Its commands go on."""
        request = sandbox_pb.ResumeSandboxRequest(id=self.id)
        return await self._link.repeat(self._link.api.sandboxes.resume_sandbox, request)

    @system.opening
    async def fork(
        self, *, ttl: Seconds | None = None, task_id: str = "", on_waiting: Callable[[str], object] | None = None
    ) -> AsyncSandbox:
        """Returns a copy of the sandbox as it is now."""
        return (await self.fork_many(1, ttl=ttl, task_id=task_id, on_waiting=on_waiting))[0]

    async def fork_many(
        self,
        count: int,
        *,
        ttl: Seconds | None = None,
        task_id: str = "",
        on_waiting: Callable[[str], object] | None = None,
    ) -> list[AsyncSandbox]:
        """Returns copies of the sandbox as it is at one moment: all of them, or none."""
        if count < 1:
            raise ValueError("count must be at least 1")
        link = self._link
        request = sandbox_pb.ForkSandboxRequest(id=self.id, count=count, task_id=task_id, ttl=duration(ttl))
        reply = await link.create(
            link.api.sandboxes.fork_sandbox, request, idempotency_header(None), lambda made: _kill(link, made.items)
        )
        return await _await_start(link, reply.items, on_waiting)

    async def snapshot(self, *, name: str = "", ttl: Seconds | None = None) -> snapshot_pb.Snapshot:
        """Stores its state, from which `create(snapshot_id=...)` makes sandboxes. This one goes on."""
        request = snapshot_pb.CreateSnapshotRequest(sandbox_id=self.id, name=name, ttl=duration(ttl))
        return await self._link.create(self._link.api.snapshots.create_snapshot, request, idempotency_header(None))

    async def kill(self) -> sandbox_pb.Sandbox:
        """Ends it and its commands. Killing one that has ended changes nothing."""
        request = sandbox_pb.KillSandboxRequest(id=self.id)
        return await self._link.repeat(self._link.api.sandboxes.kill_sandbox, request)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._owner != os.getpid():
            return
        otherwise = f"{self.id} could not be killed, and lives until it expires"
        if error is not None:
            await clean_up(error, otherwise, self.kill)
            return
        try:
            await self.kill()
        except BaseException as interruption:
            if not isinstance(interruption, Exception):
                await clean_up(interruption, otherwise, self.kill)
            raise


class AsyncSandboxes:
    """The tenant's sandboxes."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    @system.opening
    async def create(self, **options: Unpack[SandboxOptions]) -> AsyncSandbox:
        """Returns once the sandbox can run a command. If it needs an approval that is not given, raises DeniedError."""
        link, request = self._link, sandbox_request(options)
        key = idempotency_header(options.get("idempotency_key"))
        info = await link.create(link.api.sandboxes.create_sandbox, request, key, lambda made: _kill(link, [made]))
        return (await _await_start(link, [info], options.get("on_waiting")))[0]

    @system.opening
    async def connect(self, sandbox_id: str) -> AsyncSandbox:
        """Returns a handle on an existing sandbox. A `with` block on it kills nothing."""
        request = sandbox_pb.GetSandboxRequest(id=sandbox_id)
        info = await self._link.repeat(self._link.api.sandboxes.get_sandbox, request)
        return AsyncSandbox(self._link, info, owned=False)

    def list(
        self,
        *,
        state: Literal["live", "ended", "all"] = "live",
        task_id: str = "",
        metadata: Mapping[str, str] | None = None,
    ) -> AsyncIterator[sandbox_pb.Sandbox]:
        """Yields sandboxes, newest first. With `metadata`, only those that have all of it."""
        wanted = [f"{name}={value}" for name, value in (metadata or {}).items()]
        request = sandbox_pb.ListSandboxesRequest(state=state, task_id=task_id, metadata=wanted)
        return self._link.pages(self._link.api.sandboxes.list_sandboxes, request)


async def _kill(link: AsyncLink, made: Sequence[sandbox_pb.Sandbox]) -> None:
    for info in made:
        await link.repeat(link.api.sandboxes.kill_sandbox, sandbox_pb.KillSandboxRequest(id=info.id))


async def _await_start(
    link: AsyncLink, made: Sequence[sandbox_pb.Sandbox], on_waiting: Callable[[str], object] | None
) -> list[AsyncSandbox]:
    """Unless all start, all are killed, so that a later approval starts nothing that nobody waits for."""
    try:
        return [AsyncSandbox(link, await _started(link, info, on_waiting), owned=True) for info in made]
    except BaseException as cause:
        await clean_up(cause, "what waits could not be withdrawn, and starts if approved", lambda: _kill(link, made))
        raise


async def _started(
    link: AsyncLink, info: sandbox_pb.Sandbox, on_waiting: Callable[[str], object] | None
) -> sandbox_pb.Sandbox:
    if info.state == "waiting":
        await system.notify(on_waiting, info.approval_id)
    due = time.monotonic()
    while info.state in ("waiting", "starting"):
        await system.sleep(max(0, due - time.monotonic()))
        due = time.monotonic() + POLL_INTERVAL
        request = sandbox_pb.GetSandboxRequest(id=info.id, wait=duration(LONG_POLL))
        info = await link.repeat(link.api.sandboxes.get_sandbox, request)
    if info.state == "denied":
        raise denied(approval_id=info.approval_id, sandbox_id=info.id, reason=info.message)
    if info.state == "ended":
        raise AbortedError(f"{info.id} has ended: {info.message or info.ending}")
    return info
