# Generated from _async/cells.py by sdk/python/generate.py. DO NOT EDIT.
"""Cells that are going on, and the kernels that run them."""

import os
from collections.abc import Iterator, Mapping
from typing import Self, Unpack

from .. import _blocking as system
from .._cells import Cell, CellRecord, CellResult
from .._gen.glovebox.v1 import interpreter_pb
from .._options import CellOptions, Language, cell_request, idempotency_header
from .._runs import Output
from .feed import Feed
from .link import Link, clean_up


class RunningCell:
    """Follows one cell. Iterate over it for output and results as they come, and call `wait` for the whole.

    Leaving a `with` block interrupts a cell that this object started.
    """

    id: str

    def __init__(self, link: Link, options: CellOptions) -> None:
        self.id = ""
        self._link, self._options = link, options
        self._owner: int | None = None
        self._opening: tuple[interpreter_pb.RunCellRequest, Mapping[str, str]] | None = None
        self._offset = 0
        self._record = CellRecord()
        self._result: Cell | None = None
        self._feed = Feed(link, self._connect)
        self._reading = system.Lock()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Output | CellResult:
        if (item := self._next_item()) is None:
            raise StopIteration
        return item

    def wait(self) -> Cell:
        while self._next_item() is not None:
            pass
        assert self._result is not None
        return self._result

    def interrupt(self) -> None:
        """Stops the cell, and leaves the kernel its state. Interrupting one that has ended changes nothing."""
        if self._result is None:
            request = interpreter_pb.InterruptCellRequest(id=self.id)
            self._link.repeat(self._link.api.interpreter.interrupt_cell, request)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._feed.close()
        if self._owner != os.getpid() or self._result is not None:
            return
        if error is None:
            self.interrupt()
        elif self.id or (not isinstance(error, Exception) and self._link.http.reached):
            clean_up(error, f"{self.id or 'the cell'} could not be interrupted, and may go on", self._withdraw)

    def _withdraw(self) -> None:
        if not self.id:  # The start was interrupted. Its key finds the cell.
            self._advance()
            self._feed.close()
        self.interrupt()

    def _connect(self) -> Iterator[interpreter_pb.CellEvent]:
        interpreter = self._link.api.interpreter
        if self._opening and not self.id:
            request = interpreter_pb.StreamCellRequest(cell=self._opening[0])
            return interpreter.stream_cell(request, headers=self._opening[1])
        return interpreter.attach_cell(interpreter_pb.AttachCellRequest(id=self.id, offset=self._offset))

    def _advance(self) -> Output | CellResult | None:
        message = self._feed.receive()
        if (event := message.event) is None:
            return None
        if event.field == "started":
            self.id = event.value.id
            return None
        if event.field == "finished":
            self._result = self._record.finish(event.value)
            self._feed.finish()
            return None
        self._offset = message.offset
        self._feed.advanced()
        if event.field == "result":
            return self._record.add_result(event.value)
        return self._record.add_text(event.field, event.value)

    def _next_item(self) -> Output | CellResult | None:
        with self._reading:
            item = None
            while item is None and self._result is None:
                item = self._advance()
            if isinstance(item, CellResult):
                system.notify(self._options.get("on_result"), item)
            elif item:
                callback = self._options.get("on_stdout") if item.stream == "stdout" else self._options.get("on_stderr")
                system.notify(callback, item.text)
            return item


def start_cell(link: Link, request: interpreter_pb.RunCellRequest, options: CellOptions) -> RunningCell:
    cell = RunningCell(link, options)
    cell._owner, cell._opening = os.getpid(), (request, idempotency_header(options.get("idempotency_key")))
    try:
        cell._advance()
    except BaseException as error:
        cell.__exit__(type(error), error, None)
        raise
    return cell


def attach_cell(link: Link, cell_id: str) -> RunningCell:
    cell = RunningCell(link, {})
    cell.id = cell_id
    cell._advance()
    return cell


class Kernel:
    """Holds the state of one language in a sandbox, and runs one cell at a time."""

    def __init__(self, link: Link, sandbox_id: str, kernel: interpreter_pb.Kernel) -> None:
        self.id, self.language, self.cwd = kernel.id, kernel.language, kernel.cwd
        self._link, self._sandbox_id = link, sandbox_id

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"

    def run_cell(self, code: str, **options: Unpack[CellOptions]) -> Cell:
        with self.start_cell(code, **options) as cell:
            return cell.wait()

    @system.opening
    def start_cell(self, code: str, **options: Unpack[CellOptions]) -> RunningCell:
        return start_cell(self._link, cell_request(self._sandbox_id, code, "", self.id, options), options)

    def restart(self) -> None:
        """Ends its cells and empties its state."""
        request = interpreter_pb.RestartKernelRequest(sandbox_id=self._sandbox_id, id=self.id)
        self._link.create(self._link.api.interpreter.restart_kernel, request, idempotency_header(None))

    def delete(self) -> None:
        request = interpreter_pb.DeleteKernelRequest(sandbox_id=self._sandbox_id, id=self.id)
        self._link.create(self._link.api.interpreter.delete_kernel, request, idempotency_header(None))


class Kernels:
    """A sandbox's kernels. Each language has a default one, which its first cell starts."""

    def __init__(self, link: Link, sandbox_id: str) -> None:
        self._link, self._sandbox_id = link, sandbox_id

    def create(self, language: Language = "python", *, cwd: str = "") -> Kernel:
        """Starts a kernel with a state of its own."""
        request = interpreter_pb.CreateKernelRequest(sandbox_id=self._sandbox_id, language=language, cwd=cwd)
        kernel = self._link.create(self._link.api.interpreter.create_kernel, request, idempotency_header(None))
        return Kernel(self._link, self._sandbox_id, kernel)

    def list(self) -> Iterator[Kernel]:
        request = interpreter_pb.ListKernelsRequest(sandbox_id=self._sandbox_id)
        for kernel in (self._link.repeat(self._link.api.interpreter.list_kernels, request)).items:
            yield Kernel(self._link, self._sandbox_id, kernel)
