# Generated from _async/client.py by sdk/python/generate.py. DO NOT EDIT.
"""The way in to one instance."""

import ssl
from collections.abc import Callable
from typing import Self, Unpack

from .. import _blocking as system
from .._gen.glovebox.v1.event_pb import Event, WatchEventsRequest
from .._instance import find_instance
from .._options import Command, CommandOptions, RunOptions, lone_run_request
from .._runs import Run
from .approvals import Approvals
from .artifacts import Artifacts
from .cells import RunningCell, attach_cell
from .events import watch_events
from .feed import Watch
from .link import DEFAULT_RETRY_FOR, Link, default_link
from .policies import Policies
from .previews import Previews
from .process import Process, attach_command, run_command
from .sandbox import Sandboxes
from .stored import Inputs, Snapshots, Volumes
from .tasks import Tasks


class Client:
    """Calls one instance with one key. It is safe for concurrent use, and in a forked child.

    Without `url` and `key` it reads GLOVEBOX_URL and GLOVEBOX_KEY, else the local instance's admin.env.
    While the API is unavailable or limits the rate, calls are repeated for `retry_for` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        retry_for: float = DEFAULT_RETRY_FOR,
        ssl_context: ssl.SSLContext | None = None,
    ) -> None:
        self._link = link = Link(find_instance(url, key), retry_for, ssl_context)
        self.url = link.url
        self.api = link.api
        self.approvals = Approvals(link)
        self.artifacts = Artifacts(link)
        self.inputs = Inputs(link)
        self.policies = Policies(link)
        self.previews = Previews(link)
        self.sandboxes = Sandboxes(link)
        self.snapshots = Snapshots(link)
        self.tasks = Tasks(link)
        self.volumes = Volumes(link)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.url}>"

    def run(
        self,
        command: Command,
        *,
        stdin: system.Source | None = None,
        check: bool = False,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Runs a command in a sandbox of its own, which ends with it, as a sandbox's `run` does."""
        request = lone_run_request(command, options)
        return run_command(self._link, request, options, stdin, check, options.get("on_waiting"))

    @system.opening
    def attach(
        self,
        run_id: str,
        *,
        stdout_offset: int | None = None,
        stderr_offset: int | None = None,
        on_stdout: Callable[[str], object] | None = None,
        on_stderr: Callable[[str], object] | None = None,
        on_waiting: Callable[[str], object] | None = None,
    ) -> Process:
        """Follows a run from these offsets, or from the earliest output that is kept. A `with` block kills nothing."""
        callbacks = CommandOptions(on_stdout=on_stdout, on_stderr=on_stderr)
        return attach_command(self._link, run_id, callbacks, (stdout_offset, stderr_offset), on_waiting)

    @system.opening
    def attach_cell(self, cell_id: str) -> RunningCell:
        """Follows a cell from its start. A `with` block interrupts nothing."""
        return attach_cell(self._link, cell_id)

    @system.opening
    def events(self, *, after: str = "", task_id: str = "", sandbox_id: str = "") -> Watch[Event]:
        """Watches events from now, or after a `cursor`; "0" is the earliest that is kept."""
        return watch_events(self._link, WatchEventsRequest(after=after, task_id=task_id, sandbox_id=sandbox_id))

    def close(self) -> None:
        """Closes its idle connections and refuses further calls. Sandboxes live on."""
        self._link.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def run(
    command: Command, *, stdin: system.Source | None = None, check: bool = False, **options: Unpack[RunOptions]
) -> Run:
    """Runs a command in a sandbox of its own, on the instance that a client without arguments would call."""
    request = lone_run_request(command, options)
    return run_command(default_link(), request, options, stdin, check, options.get("on_waiting"))
