"""A command that is going on."""

import collections
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from signal import Signals
from typing import Self, TypeVar

from .. import _awaiting as system
from .._errors import CommandError, FailedPreconditionError, denied
from .._gen.glovebox.v1 import run_pb
from .._gen.glovebox.v1.sandbox_pb import GetSandboxRequest, KillSandboxRequest
from .._options import CommandOptions, idempotency_header
from .._runs import Output, OutputTrack, Run, finished_run
from .feed import AsyncFeed
from .link import POLL_INTERVAL, AsyncLink, clean_up

T = TypeVar("T")


class AsyncProcess:
    """Follows one run. Iterate over it for the output as it is written, and call `wait` for the result.

    Leaving a `with` block kills a command that this object started, unless it was detached.
    """

    id: str
    """The run's id, by which any client can attach to it."""
    pid: int
    """Its process id inside a live sandbox."""

    def __init__(
        self, link: AsyncLink, options: CommandOptions, offsets: tuple[int | None, int | None], *, owned: bool
    ) -> None:
        self.id, self.pid = "", 0
        self._link = link
        self._owner = os.getpid() if owned else None
        self._callbacks = {"stdout": options.get("on_stdout"), "stderr": options.get("on_stderr")}
        self._stdout, self._stderr = OutputTrack("stdout", offsets[0]), OutputTrack("stderr", offsets[1])
        self._latest = run_pb.Run()
        self._started = False
        self._result: Run | None = None
        self._unread: collections.deque[Output] = collections.deque()
        self._opening: tuple[run_pb.CreateRunRequest, Mapping[str, str]] | None = None
        self._feed = AsyncFeed(link, self._connect)
        self._reading, self._writing = system.Lock(), system.Lock()
        self._input_failure: Exception | None = None
        self._stop_input: Callable[[], object] = lambda: None

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Output:
        if (output := await self._next_output()) is None:
            raise StopAsyncIteration
        return output

    async def wait(self, *, check: bool = False) -> Run:
        """Returns the result, with the first 4 MiB of each stream. With `check`, a failed command raises."""
        while await self._next_output() is not None:
            pass
        assert self._result is not None
        if check and not self._result.ok:
            raise CommandError(self._result)
        return self._result

    async def write(self, data: system.Source) -> None:
        """Writes to standard input or the terminal, and returns once the command has room for it all."""
        async with self._writing, contextlib.aclosing(system.pieces(data)) as pieces:
            offset = await self._send_input()  # An empty write tells how much all writers have given so far.
            async for piece in pieces:
                await self._send_input(piece, offset)
                offset += len(piece)

    async def close_stdin(self) -> None:
        """Ends standard input. On a terminal this types end-of-file."""

        async def close() -> None:
            await self._send_input(b"", await self._send_input(), close=True)

        async with self._writing:
            await self._unless_ended(close)

    async def resize(self, rows: int, columns: int) -> None:
        request = run_pb.ResizeRunRequest(id=self.id, terminal=run_pb.TerminalSize(rows=rows, columns=columns))
        await self._link.repeat(self._link.api.runs.resize_run, request)

    async def signal(self, signal: str | Signals) -> None:
        """Sends a signal, such as `INT` or `TERM`, to the command's process group."""
        name = (signal if isinstance(signal, str) else Signals(signal).name).removeprefix("SIG")
        # Any other signal means something else when it comes twice.
        send = self._link.repeat if name == "KILL" else self._link.once
        await send(self._link.api.runs.signal_run, run_pb.SignalRunRequest(id=self.id, signal=name))

    async def kill(self) -> None:
        """Ends the command and all that it started. Killing one that has ended changes nothing."""
        await self._unless_ended(lambda: self.signal("KILL"))

    async def detach(self) -> None:
        """Hangs up and leaves the command going, also at the end of a `with` block."""
        self._owner = None
        await self._feed.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._stop_input()
        await self._feed.close()
        if self._owner != os.getpid() or self._result is not None:
            return
        if error is None:
            await self.kill()
        elif self.id or (not isinstance(error, Exception) and self._link.http.reached):
            await clean_up(error, f"{self.id or 'the command'} could not be killed, and may go on", self._withdraw)

    async def _withdraw(self) -> None:
        if not self.id:  # The start was interrupted. Its key finds the run.
            await self._advance()
            await self._feed.close()
        if self._latest.state == "waiting":
            request = KillSandboxRequest(id=self._latest.sandbox_id)
            await self._link.repeat(self._link.api.sandboxes.kill_sandbox, request)
        elif self._latest.state != "denied":
            await self.kill()

    def _connect(self) -> AsyncIterator[run_pb.RunEvent]:
        runs = self._link.api.runs
        if self._opening and not self.id:
            return runs.stream_run(run_pb.StreamRunRequest(run=self._opening[0]), headers=self._opening[1])
        return runs.attach_run(
            run_pb.AttachRunRequest(id=self.id, stdout_offset=self._stdout.offset, stderr_offset=self._stderr.offset)
        )

    def _note(self, run: run_pb.Run) -> None:
        self._latest, self.id, self.pid = run, run.id, run.pid or self.pid

    async def _run_whole(self, request: run_pb.CreateRunRequest, key: Mapping[str, str]) -> None:
        """Gets the result in one reply, which is quicker than a stream."""
        create = self._link.api.runs.create_run
        self._note(run := await self._link.attempt(lambda: create(request, headers=key), lasting=True))
        if run.state == "finished":
            self._stdout.offset = self._stderr.offset = None
            self._stdout.take(run.stdout_offset, run.stdout_raw or run.stdout.encode())
            self._stderr.take(run.stderr_offset, run.stderr_raw or run.stderr.encode())
            self._started, self._result = True, finished_run(run, self._stdout, self._stderr)

    async def _await_start(self, on_waiting: Callable[[str], object] | None) -> None:
        while not self._started:
            await self._advance()
            if self._latest.state == "waiting":
                await system.notify(on_waiting, self._latest.approval_id)
                on_waiting = None

    async def _advance(self) -> None:
        event = (await self._feed.receive()).event
        if event is None:
            return
        if event.field == "output":
            piece = event.value
            if output := (self._stderr if piece.stderr else self._stdout).take(piece.offset, piece.data):
                self._unread.append(output)
                self._feed.advanced()
            return
        self._note(run := event.value)
        if run.state == "denied":
            await self._feed.close()
            raise denied(approval_id=run.approval_id, sandbox_id=run.sandbox_id, run_id=run.id, reason=run.message)
        self._started |= event.field != "waiting"
        if event.field == "finished":
            self._unread.extend(output for track in (self._stdout, self._stderr) if (output := track.end()))
            self._result = finished_run(run, self._stdout, self._stderr)
            self._stop_input()
            await self._feed.finish()

    async def _next_output(self) -> Output | None:
        async with self._reading:
            while not self._unread and self._result is None:
                await self._advance()
            if not self._unread:
                if self._input_failure:
                    raise self._input_failure
                return None
            output = self._unread.popleft()
            if output.text:
                await system.notify(self._callbacks[output.stream], output.text)
            return output

    async def _unless_ended(self, action: Callable[[], Awaitable[T]], *, outlast_pause: bool = False) -> T | None:
        """Returns None if the command no longer takes the call. A paused sandbox refuses it with the same code."""
        refusals = 0
        while refusals < 2 and self._result is None:  # One refusal may come from a pause that is just over.
            try:
                return await action()
            except FailedPreconditionError:
                request = GetSandboxRequest(id=self._latest.sandbox_id)
                sandbox = await self._link.repeat(self._link.api.sandboxes.get_sandbox, request)
                if sandbox.state not in ("pausing", "paused", "resuming"):
                    refusals += 1
                elif outlast_pause:
                    refusals = 0
                    await system.sleep(POLL_INTERVAL)
                else:
                    raise
        return None

    async def _send_input(self, data: bytes = b"", offset: int | None = None, *, close: bool = False) -> int:
        request = run_pb.WriteRunInputRequest(id=self.id, data=data, close=close, offset=offset)
        return (await self._link.repeat(self._link.api.runs.write_run_input, request)).offset

    def _copy_input(self, source: system.Source) -> None:
        """Input is closed only at its true end, so that a failed read never passes for a whole input."""

        async def taken(data: bytes, offset: int, *, close: bool = False) -> bool:
            send = functools.partial(self._send_input, data, offset, close=close)
            return await self._unless_ended(send, outlast_pause=True) is not None

        async def copy() -> None:
            offset = 0
            try:
                async with self._writing, contextlib.aclosing(system.pieces(source)) as pieces:
                    async for piece in pieces:
                        if not await taken(piece, offset):
                            return  # A command need not read all its input.
                        offset += len(piece)
                    await taken(b"", offset, close=True)
            except Exception as error:
                self._input_failure = error
                await clean_up(error, f"{self.id} could not be killed, and may go on", self.kill)

        self._stop_input = system.spawn(copy)


async def run_command(
    link: AsyncLink,
    request: run_pb.CreateRunRequest,
    options: CommandOptions,
    stdin: system.Source | None,
    check: bool,
    on_waiting: Callable[[str], object] | None = None,
) -> Run:
    request.open_stdin = stdin is not None
    process = AsyncProcess(link, options, (0, 0), owned=True)
    process._opening = (request, idempotency_header(options.get("idempotency_key")))
    async with process:
        if request.sandbox_id and stdin is None and not any(process._callbacks.values()):
            await process._run_whole(*process._opening)
        await process._await_start(on_waiting)
        if stdin is not None:
            process._copy_input(stdin)
        return await process.wait(check=check)


async def start_command(
    link: AsyncLink, request: run_pb.CreateRunRequest, options: CommandOptions, stdin: system.Source | None
) -> AsyncProcess:
    request.background = True
    request.open_stdin |= stdin is not None
    process = AsyncProcess(link, options, (None, None) if request.drop_output else (0, 0), owned=True)

    async def undo(run: run_pb.Run) -> None:
        process._note(run)
        await process._withdraw()

    key = idempotency_header(options.get("idempotency_key"))
    process._note(await link.create(link.api.runs.create_run, request, key, undo))
    if stdin is not None:
        process._copy_input(stdin)
    return process


async def attach_command(
    link: AsyncLink,
    run_id: str,
    options: CommandOptions,
    offsets: tuple[int | None, int | None],
    on_waiting: Callable[[str], object] | None,
) -> AsyncProcess:
    process = AsyncProcess(link, options, offsets, owned=False)
    process.id = run_id
    await process._await_start(on_waiting)
    return process
