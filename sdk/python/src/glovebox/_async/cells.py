"""Cells that are going on, and the kernels that run them."""

import os
from collections.abc import AsyncIterator, Mapping
from typing import Self, Unpack

from .. import _awaiting as system
from .._cells import Cell, CellRecord, CellResult
from .._gen.glovebox.v1 import interpreter_pb
from .._options import CellOptions, Language, cell_request, idempotency_header
from .._runs import Output
from .feed import AsyncFeed
from .link import AsyncLink, clean_up


class AsyncRunningCell:
    """Follows one cell. Iterate over it for output and results as they come, and call `wait` for the whole.

    Leaving a `with` block interrupts a cell that this object started.
    """

    id: str

    def __init__(self, link: AsyncLink, options: CellOptions) -> None:
        self.id = ""
        self._link, self._options = link, options
        self._owner: int | None = None
        self._opening: tuple[interpreter_pb.RunCellRequest, Mapping[str, str]] | None = None
        self._offset = 0
        self._record = CellRecord()
        self._result: Cell | None = None
        self._feed = AsyncFeed(link, self._connect)
        self._reading = system.Lock()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Output | CellResult:
        if (item := await self._next_item()) is None:
            raise StopAsyncIteration
        return item

    async def wait(self) -> Cell:
        while await self._next_item() is not None:
            pass
        assert self._result is not None
        return self._result

    async def interrupt(self) -> None:
        """Stops the cell, and leaves the kernel its state. Interrupting one that has ended changes nothing."""
        if self._result is None:
            request = interpreter_pb.InterruptCellRequest(id=self.id)
            await self._link.repeat(self._link.api.interpreter.interrupt_cell, request)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        await self._feed.close()
        if self._owner != os.getpid() or self._result is not None:
            return
        if error is None:
            await self.interrupt()
        elif self.id or (not isinstance(error, Exception) and self._link.http.reached):
            await clean_up(error, f"{self.id or 'the cell'} could not be interrupted, and may go on", self._withdraw)

    async def _withdraw(self) -> None:
        if not self.id:  # The start was interrupted. Its key finds the cell.
            await self._advance()
            await self._feed.close()
        await self.interrupt()

    def _connect(self) -> AsyncIterator[interpreter_pb.CellEvent]:
        interpreter = self._link.api.interpreter
        if self._opening and not self.id:
            request = interpreter_pb.StreamCellRequest(cell=self._opening[0])
            return interpreter.stream_cell(request, headers=self._opening[1])
        return interpreter.attach_cell(interpreter_pb.AttachCellRequest(id=self.id, offset=self._offset))

    async def _advance(self) -> Output | CellResult | None:
        message = await self._feed.receive()
        if (event := message.event) is None:
            return None
        if event.field == "started":
            self.id = event.value.id
            return None
        if event.field == "finished":
            self._result = self._record.finish(event.value)
            await self._feed.finish()
            return None
        self._offset = message.offset
        self._feed.advanced()
        if event.field == "result":
            return self._record.add_result(event.value)
        return self._record.add_text(event.field, event.value)

    async def _next_item(self) -> Output | CellResult | None:
        async with self._reading:
            item = None
            while item is None and self._result is None:
                item = await self._advance()
            if isinstance(item, CellResult):
                await system.notify(self._options.get("on_result"), item)
            elif item:
                callback = self._options.get("on_stdout") if item.stream == "stdout" else self._options.get("on_stderr")
                await system.notify(callback, item.text)
            return item


async def start_cell(link: AsyncLink, request: interpreter_pb.RunCellRequest, options: CellOptions) -> AsyncRunningCell:
    cell = AsyncRunningCell(link, options)
    cell._owner, cell._opening = os.getpid(), (request, idempotency_header(options.get("idempotency_key")))
    try:
        await cell._advance()
    except BaseException as error:
        await cell.__aexit__(type(error), error, None)
        raise
    return cell


async def attach_cell(link: AsyncLink, cell_id: str) -> AsyncRunningCell:
    cell = AsyncRunningCell(link, {})
    cell.id = cell_id
    await cell._advance()
    return cell


class AsyncKernel:
    """Holds the state of one language in a sandbox, and runs one cell at a time."""

    def __init__(self, link: AsyncLink, sandbox_id: str, kernel: interpreter_pb.Kernel) -> None:
        self.id, self.language, self.cwd = kernel.id, kernel.language, kernel.cwd
        self._link, self._sandbox_id = link, sandbox_id

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    async def run_cell(self, code: str, **options: Unpack[CellOptions]) -> Cell:
        async with self.start_cell(code, **options) as cell:
            return await cell.wait()

    @system.opening
    async def start_cell(self, code: str, **options: Unpack[CellOptions]) -> AsyncRunningCell:
        return await start_cell(self._link, cell_request(self._sandbox_id, code, "", self.id, options), options)

    async def restart(self) -> None:
        """Ends its cells and empties its state."""
        request = interpreter_pb.RestartKernelRequest(sandbox_id=self._sandbox_id, id=self.id)
        await self._link.create(self._link.api.interpreter.restart_kernel, request, idempotency_header(None))

    async def delete(self) -> None:
        request = interpreter_pb.DeleteKernelRequest(sandbox_id=self._sandbox_id, id=self.id)
        await self._link.create(self._link.api.interpreter.delete_kernel, request, idempotency_header(None))


class AsyncKernels:
    """A sandbox's kernels. Each language has a default one, which its first cell starts."""

    def __init__(self, link: AsyncLink, sandbox_id: str) -> None:
        self._link, self._sandbox_id = link, sandbox_id

    async def create(self, language: Language = "python", *, cwd: str = "") -> AsyncKernel:
        """Starts a kernel with a state of its own."""
        request = interpreter_pb.CreateKernelRequest(sandbox_id=self._sandbox_id, language=language, cwd=cwd)
        kernel = await self._link.create(self._link.api.interpreter.create_kernel, request, idempotency_header(None))
        return AsyncKernel(self._link, self._sandbox_id, kernel)

    async def list(self) -> AsyncIterator[AsyncKernel]:
        request = interpreter_pb.ListKernelsRequest(sandbox_id=self._sandbox_id)
        for kernel in (await self._link.repeat(self._link.api.interpreter.list_kernels, request)).items:
            yield AsyncKernel(self._link, self._sandbox_id, kernel)
