"""Starts ipykernel for the keeper: real standard streams, receipts for displays, and interrupts that keep the state."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import importlib
import importlib.abc
import importlib.machinery
import json
import os
import signal
import site
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from types import FrameType, ModuleType
from typing import Any

import glovebox_forms as forms

RECEIPTS_FD = 3
EXIT_LACKING = 78
DISPLAYS = ("execute_result", "display_data", "update_display_data")
INLINE_BACKEND = "module://matplotlib_inline.backend_inline"
MAX_ERROR_CHARACTERS = 1 << 20
# So many reminders between cells are not left over from the last one.
REMINDERS_BEFORE_STOPPING = 3
STARTING_A_CHILD = subprocess.Popen.__init__.__code__
OWN_FOLDER = os.path.dirname(__file__)
# The built-in templates keep ipykernel here, out of pip's sight.
LIBRARIES = os.path.join(os.path.dirname(os.__file__), "glovebox-kernel")


class Variables:
    """Gives each cell the variables of its run, and leaves alone those that cells have set."""

    def __init__(self) -> None:
        self.given = dict(os.environ)
        self.hidden: dict[str, str] = {}

    def apply(self, given: dict[str, str]) -> None:
        for name in self.given.keys() - given.keys():
            os.environ.pop(name, None)
            if name in self.hidden:
                os.environ[name] = self.hidden.pop(name)
        for name, value in given.items():
            if name not in self.given and name in os.environ:
                self.hidden[name] = os.environ[name]
            if self.given.get(name) != value:
                os.environ[name] = value
        self.given = given


class Interrupts:
    """Lets SIGINT stop a cell's code, and never the kernel's own.

    One that could not be raised stays pending. The keeper follows it with SIGURG until the cell has
    ended, which tries again, and also wakes a system call that began just after the SIGINT.
    Before a cell has begun only SIGURG comes, which stops a task that keeps the event loop from it.
    """

    def __init__(self, kernel: Any) -> None:
        self.shell, self.pid = kernel.shell, os.getpid()
        self.pending = self.in_cell = self.next_is_interrupted = self.met_a_child = False
        self.reminders = 0
        self.awaited: asyncio.Future[Any] | None = None
        self.run_code = self.shell.run_code
        self.shell.run_code = self.run_statement
        kernel.pre_handler_hook = self.arm
        kernel.post_handler_hook = self.rest
        kernel._cancel_on_sigint = self.awaiting
        self.report_unraisable, sys.unraisablehook = sys.unraisablehook, self.unraisable

    def arm(self) -> None:
        self.in_cell, self.pending, self.next_is_interrupted = True, self.next_is_interrupted, False
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, self.handle)
            signal.signal(signal.SIGURG, self.try_again)

    def rest(self) -> None:
        self.in_cell, self.reminders = False, 0

    def try_again(self, number: int, frame: FrameType | None) -> None:
        if not self.in_cell:
            self.reminders += 1
            if self.reminders >= REMINDERS_BEFORE_STOPPING and self.is_users(frame):
                self.next_is_interrupted = True
                raise asyncio.CancelledError
        elif self.pending:
            self.handle(number, frame)

    def is_users(self, frame: FrameType | None) -> bool:
        return frame is not None and any(
            each.f_globals is self.shell.user_ns for each, _ in traceback.walk_stack(frame)
        )

    def unraisable(self, report: sys.UnraisableHookArgs) -> None:
        if report.exc_type is KeyboardInterrupt:  # It came during a finalizer, or a hook of fork.
            self.pending = True
        else:
            self.report_unraisable(report)

    def cancel(self, cell: asyncio.Future[Any]) -> None:
        if cell.cancel():
            self.pending = False

    async def run_statement(self, *args: Any, **kwargs: Any) -> Any:
        if self.pending:
            self.pending = False
            raise KeyboardInterrupt
        self.met_a_child = False
        failed = await self.run_code(*args, **kwargs)
        # The signal may have ended the child, and so the statement, before any reminder came.
        if self.pending and self.met_a_child and not failed:
            self.pending = False
            raise KeyboardInterrupt
        return failed

    @contextlib.contextmanager
    def awaiting(self, cell: asyncio.Future[Any]) -> Iterator[None]:
        self.awaited = cell
        try:
            yield
        finally:
            self.awaited = None

    def handle(self, _: int, frame: FrameType | None) -> None:
        stack = [each for each, _ in traceback.walk_stack(frame)] if frame else []
        # A child that is being started can miss the signal, and only a whole Popen can be ended by its caller.
        if os.getpid() == self.pid and any(each.f_code is STARTING_A_CHILD for each in stack):
            self.pending = self.met_a_child = True
            return
        if any(each.f_code is self.run_code.__code__ for each in stack):
            self.pending = False
            raise KeyboardInterrupt
        self.pending = True
        if self.awaited:
            self.awaited.get_loop().call_soon_threadsafe(self.cancel, self.awaited)
            # KeyboardInterrupt in a task would stop the event loop.
            if self.is_users(frame):
                raise asyncio.CancelledError


class Displays:
    """Holds a cell back until the keeper has passed on what it displayed. ZeroMQ would drop what is not read."""

    def __init__(self, session: Any) -> None:
        self.send, self.pid, self.turn = session.send, os.getpid(), threading.RLock()
        os.set_inheritable(RECEIPTS_FD, False)
        session.send = self.send_and_wait
        # In ASCII, since text may hold lone surrogates.
        session.pack = lambda part: json.dumps(part, default=str).encode()

    def send_and_wait(self, socket: Any, message: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(message, dict) or message["header"]["msg_type"] not in DISPLAYS:
            return self.send(socket, message, *args, **kwargs)
        message["content"] = {"data": forms.as_text(message["content"]["data"]), "metadata": {}}
        if os.getpid() != self.pid:
            return self.send(socket, message, *args, **kwargs)
        with self.turn:
            sent = self.send(socket, message, *args, **kwargs)
            # Earlier receipts are those of waits that were interrupted.
            wanted, seen = message["header"]["msg_id"].encode() + b"\n", b""
            while not seen.endswith(wanted) and (more := os.read(RECEIPTS_FD, 4096)):
                seen += more
            return sent


class Cells:
    """Prepares each cell, and words its error as Python itself would."""

    def __init__(self, kernel: Any, variables: Variables) -> None:
        self.kernel, self.variables, self.do_execute = kernel, variables, kernel.do_execute
        self.number, self.pid = 0, os.getpid()
        self.error: BaseException | None = None
        self.shown: list[BaseException] = []
        kernel.do_execute = self.execute
        shell = kernel.shell
        shell.compile.get_code_name = lambda _raw, _code, number: f"<cell {self.number if number else 'magic'}>"
        shell.showtraceback = shell.showsyntaxerror = shell.showindentationerror = self.note_shown
        shell.events.register("post_run_cell", self.note_result)

    def note_shown(self, *_: Any, **__: Any) -> None:
        if error := sys.exc_info()[1]:
            self.shown.append(error)

    def note_result(self, result: Any) -> None:
        if result is not None:
            self.error = result.error_in_exec if result.error_before_exec is None else result.error_before_exec

    async def execute(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        cell = self.kernel.get_parent("shell")["metadata"]
        self.number, self.error = cell["number"], None
        self.variables.apply(cell["env"])
        try:
            await self.do_execute(*args, **kwargs)
        except BaseException as failure:  # Without a reply, the cell would never end.
            self.error = failure if self.error is None else self.error
        if os.getpid() != self.pid:  # A fork has reached the end of the cell, and is no kernel.
            code = self.error.code if isinstance(self.error, SystemExit) else self.error is not None
            os._exit(code if isinstance(code, int) else code is not None)
        error, shown, self.error, self.shown = self.error, self.shown, None, []
        for other in shown:
            if other is not error:
                print(describe(other)["traceback"][0], file=sys.stderr)
        # ipykernel flushes these next, and would not reply if a cell has closed one.
        for name, fd in (("stdout", 1), ("stderr", 2)):
            if getattr(getattr(sys, name), "closed", False):
                setattr(sys, name, open(fd, "w", 1, "utf-8", "backslashreplace", closefd=False))
        return {"status": "ok"} if error is None else {"status": "error", **describe(error)}


def describe(error: BaseException) -> dict[str, Any]:
    """Returns an error as a reply holds it, without the kernel's own frames."""
    report = traceback.TracebackException.from_exception(error)
    own = (OWN_FOLDER, *(os.path.dirname(sys.modules[name].__file__ or "") for name in ("IPython", "ipykernel")))
    name = type(error).__name__
    # A cell that cannot be parsed has no frames but the parser's.
    if isinstance(error, SyntaxError) and not any(frame.filename.startswith("<cell ") for frame in report.stack):
        report.stack.clear()
    link: traceback.TracebackException | None = report
    while link:
        link.stack[:] = [frame for frame in link.stack if not frame.filename.startswith(own)]
        link = link.__cause__ or link.__context__
    text = "".join(report.format()).rstrip("\n")
    if name == "_IncompleteInputError":  # The parser's word for a prompt, which would ask for more.
        name, text = "SyntaxError", text.replace(name, "SyntaxError")
    return {
        "ename": name,
        "evalue": forms.abridge(str(report), MAX_ERROR_CHARACTERS),
        "traceback": [forms.abridge(text, MAX_ERROR_CHARACTERS)],
    }


class AfterImport(importlib.abc.MetaPathFinder):
    """Adjusts libraries when a cell first imports them, since importing them ahead would slow every start."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self.hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in self.hooks else None
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return None
        loader: Any = spec.loader
        load = loader.exec_module

        def load_and_adjust(module: ModuleType) -> None:
            load(module)
            self.hooks[name](module)

        loader.exec_module = load_and_adjust
        return spec


def show_figures(matplotlib: Any) -> None:
    # MPLBACKEND stays as it is, for the programs that a cell starts.
    matplotlib.rcParams["backend"] = INLINE_BACKEND


def show_images(pillow: Any) -> None:
    display = importlib.import_module("IPython.display").display
    pillow.Image.show = lambda image, *_, **__: display(image)


def adjust_shell(shell: Any) -> None:
    def system(command: str) -> None:
        # IPython's own uses a terminal, which joins the streams, and swallows an interrupt.
        bash = "/bin/bash" if os.path.exists("/bin/bash") else None
        shell.user_ns["_exit_code"] = subprocess.call(shell.var_expand(command, depth=1), shell=True, executable=bash)

    def page(data: Any, *_: Any, **__: Any) -> None:
        print(data["text/plain"] if isinstance(data, dict) else data)

    standard = shell.display_formatter.format

    def format_value(value: object, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = standard(value, *args, **kwargs)
        return ({**forms.of(value), **data} if data else data), metadata

    shell.system, shell.display_formatter.format = system, format_value
    shell.set_hook("show_in_pager", lambda _, *args, **kwargs: page(*args, **kwargs), 0)
    shell.user_ns.update(exit=sys.exit, quit=sys.exit)
    shell.ask_exit = sys.exit  # %reset brings back IPython's own exit, which calls this.


def allow_asyncio_run() -> None:
    """Lets a cell call asyncio.run as a script would, though the kernel's own loop is running."""
    run = asyncio.run

    @functools.wraps(run)
    def run_aside(*args: Any, **kwargs: Any) -> Any:
        kernel_loop = asyncio._get_running_loop()
        if kernel_loop is None or threading.current_thread() is not threading.main_thread():
            return run(*args, **kwargs)
        asyncio._set_running_loop(None)
        try:
            return run(*args, **kwargs)
        finally:
            asyncio.set_event_loop(kernel_loop)
            asyncio._set_running_loop(kernel_loop)

    asyncio.run = run_aside


def expect_user_packages() -> None:
    """Puts pip's folder on the path, which Python does only if that exists when it starts."""
    folder = site.getusersitepackages()
    if site.ENABLE_USER_SITE and folder not in sys.path:
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
        system = site.getsitepackages()
        sys.path.insert(next((i for i, each in enumerate(sys.path) if each in system), len(sys.path)), folder)


def main() -> None:
    variables = Variables()
    os.environ.update(IPYTHONDIR=OWN_FOLDER, PYDEVD_DISABLE_FILE_VALIDATION="1")
    expect_user_packages()
    sys.path[:] = [folder for folder in sys.path if folder != OWN_FOLDER] + [LIBRARIES]
    try:
        kernelapp = importlib.import_module("ipykernel.kernelapp")
    except ImportError as error:
        print(f"{error}; use the `base` template, or run `pip install ipykernel`", file=sys.stderr)
        sys.exit(EXIT_LACKING)
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    streams: list[Any] = [sys.stdout, sys.stderr]
    for stream in streams:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)

    app = kernelapp.IPKernelApp.instance(outstream_class=None)
    app.log_connection_info = app.init_heartbeat = app.init_gui_pylab = app.init_poller = lambda: None
    app._ports = {}
    app.initialize(["-f", sys.argv.pop(), "--HistoryManager.enabled=False", "--colors=nocolor"])
    # ipykernel has asked every program for colours.
    os.environ.clear()
    os.environ.update(variables.given)
    warnings.filterwarnings("ignore", ".*pickleshare|To exit: use")
    sys.path[:] = [folder for folder in sys.path if not folder.startswith(OWN_FOLDER)]
    sys.argv[:] = [""]
    kernel = app.kernel
    kernel._execute_sleep = 0
    # input() reads the real standard input, which is empty.
    kernel._forward_input = kernel._restore_input = lambda *_: None
    adjust_shell(kernel.shell)
    allow_asyncio_run()
    Interrupts(kernel)
    Displays(kernel.session)
    Cells(kernel, variables)
    sys.meta_path.insert(0, AfterImport({"matplotlib": show_figures, "PIL.Image": show_images}))
    app.start()


if __name__ == "__main__":
    main()
