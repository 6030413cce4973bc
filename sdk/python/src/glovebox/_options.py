"""The keyword arguments that several methods share, and the requests that they become."""

import json
import math
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, SupportsFloat, TypeAlias, TypedDict

from protobuf.wkt import Duration

from ._cells import CellResult
from ._gen.glovebox.v1.interpreter_pb import RunCellRequest
from ._gen.glovebox.v1.run_pb import CreateRunRequest, TerminalSize
from ._gen.glovebox.v1.sandbox_pb import CreateSandboxRequest, Input
from ._gen.glovebox.v1.volume_pb import VolumeMount
from ._sources import Content, as_bytes

Seconds: TypeAlias = float | timedelta
Command: TypeAlias = str | Sequence[str | os.PathLike[str]]
Policy: TypeAlias = str | Mapping[str, Any]
User: TypeAlias = Literal["user", "root"]
Language: TypeAlias = Literal["python", "javascript"]
LocalPath: TypeAlias = str | os.PathLike[str]


class _MachineOptions(TypedDict, total=False):
    trust: Literal["read-only", "api", "code", "untrusted", "strict"] | None
    """How far the code is trusted, which sets the least isolation."""
    isolation: Literal["process", "gvisor", "microvm"] | None
    template: str | None
    """The root file system. Default `base`."""
    policy: Policy | None
    """YAML or JSON text, or the same as a mapping. Without one there is no network."""
    policy_name: str | None
    """A stored policy, in place of `policy`."""
    task_id: str | None
    """The task to join. Without one, a task is made."""
    cpus: float | None
    memory_mib: int | None
    disk_mib: int | None
    max_processes: int | None
    inputs: Mapping[str, Content] | Sequence[Input] | None
    """Read-only files under /inputs. An `Input` can carry a label, or name a stored one."""
    volumes: Sequence[str | VolumeMount] | None
    """Volumes to place under /volumes."""
    on_waiting: Callable[[str], object] | None
    """Gets the id of an approval that must come first. It may decide that approval itself."""


class SandboxOptions(_MachineOptions, total=False):
    """Describes a sandbox to make. What is left out takes the API's default."""

    env: Mapping[str, str] | None
    cwd: str | None
    ttl: Seconds | None
    """How long it lives. Default 5 minutes."""
    idle_pause: Seconds | None
    """Pause after so long without a command or a call. The next call wakes it."""
    on_expiry: Literal["end", "pause"] | None
    snapshot_id: str | None
    """A snapshot to start from, which settles the isolation, the template and the sizes."""
    metadata: Mapping[str, str] | None
    """Your own notes, which lists can filter by."""
    idempotency_key: str | None
    """Lets another process repeat the call and get the same sandbox."""


class CommandOptions(TypedDict, total=False):
    """Describes how a command runs."""

    env: Mapping[str, str] | None
    cwd: str | None
    user: User | None
    timeout: Seconds | None
    """Default 60 seconds in a sandbox of its own; in a live one, the rest of its life."""
    terminal: tuple[int, int] | None
    """Run on a terminal of these rows and columns. All output then arrives as stdout."""
    tag: str | None
    """Your own name for the run."""
    on_stdout: Callable[[str], object] | None
    """Gets the text as it arrives. A slow callback slows the command."""
    on_stderr: Callable[[str], object] | None
    idempotency_key: str | None
    """Lets another process repeat the call and get the same run."""


class RunOptions(_MachineOptions, CommandOptions, total=False):
    """Describes a command together with the sandbox that ends with it."""


class CellOptions(TypedDict, total=False):
    """Describes how a cell runs."""

    env: Mapping[str, str] | None
    """Variables for this cell alone."""
    timeout: Seconds | None
    """Interrupt the cell after so long. Default the rest of the sandbox's life."""
    on_stdout: Callable[[str], object] | None
    on_stderr: Callable[[str], object] | None
    on_result: Callable[[CellResult], object] | None
    idempotency_key: str | None


_PLAIN_MACHINE_FIELDS = (
    *("trust", "isolation", "template", "policy_name", "task_id"),
    *("cpus", "memory_mib", "disk_mib", "max_processes"),
)


def check_names(options: Mapping[str, object], kind: Any) -> None:
    """Refuses a misspelt option, as Python would a keyword: `polcy=` must not pass for no policy."""
    for name in options.keys() - kind.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}; expected one of {sorted(kind.__optional_keys__)}")


def duration(seconds: Seconds | None) -> Duration | None:
    if seconds is None:
        return None
    if isinstance(seconds, timedelta):
        return Duration.from_timedelta(seconds)
    if not isinstance(seconds, SupportsFloat):
        raise TypeError(f"a time is seconds or a timedelta, not {type(seconds).__name__}")
    if not math.isfinite(seconds):
        raise ValueError(f"a time must be finite, not {seconds}; None takes the default")
    return Duration.from_seconds(seconds)


def policy_text(policy: Policy | None) -> str:
    if policy is None or isinstance(policy, str):
        return policy or ""
    if not isinstance(policy, Mapping):
        raise TypeError(f"a policy is text or a mapping, not {type(policy).__name__}")
    return json.dumps(dict(policy))


def idempotency_header(key: str | None) -> dict[str, str]:
    if key is not None and not (key and key.isascii() and key.isprintable() and key == key.strip()):
        raise ValueError("idempotency_key must be printable ASCII, with no space at either end")
    return {"idempotency-key": key or os.urandom(16).hex()}


def _given(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {name: options[name] for name in names if options.get(name) is not None}


def _not_text(name: str, items: Any) -> Any:
    if isinstance(items, str | bytes):
        raise TypeError(f"{name} must be a list, not {type(items).__name__}")
    return items or ()


def _machine_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    inputs = _not_text("inputs", options.get("inputs"))
    if isinstance(inputs, Mapping):
        inputs = [Input(name=name, content=as_bytes(content)) for name, content in inputs.items()]
    volumes = _not_text("volumes", options.get("volumes"))
    return _given(options, *_PLAIN_MACHINE_FIELDS) | {
        "policy": policy_text(options.get("policy")),
        "inputs": list(inputs),
        "volumes": [VolumeMount(name=volume) if isinstance(volume, str) else volume for volume in volumes],
    }


def sandbox_request(options: SandboxOptions) -> CreateSandboxRequest:
    check_names(options, SandboxOptions)
    return CreateSandboxRequest(
        **_machine_fields(options),
        **_given(options, "cwd", "on_expiry", "snapshot_id"),
        env=dict(options.get("env") or {}),
        metadata=dict(options.get("metadata") or {}),
        ttl=duration(options.get("ttl")),
        idle_pause=duration(options.get("idle_pause")),
    )


def _run_request(command: Command, options: CommandOptions, fields: dict[str, Any]) -> CreateRunRequest:
    terminal = options.get("terminal")
    return CreateRunRequest(
        **fields | _given(options, "cwd", "user", "tag"),
        command=["/bin/sh", "-c", command] if isinstance(command, str) else [os.fspath(word) for word in command],
        env=dict(options.get("env") or {}),
        timeout=duration(options.get("timeout")),
        terminal=TerminalSize(rows=terminal[0], columns=terminal[1]) if terminal else None,
    )


def command_request(sandbox_id: str, user: str, command: Command, options: CommandOptions) -> CreateRunRequest:
    check_names(options, CommandOptions)
    return _run_request(command, options, {"sandbox_id": sandbox_id, "user": user})


def lone_run_request(command: Command, options: RunOptions) -> CreateRunRequest:
    check_names(options, RunOptions)
    return _run_request(command, options, _machine_fields(options))


def cell_request(sandbox_id: str, code: str, language: str, kernel_id: str, options: CellOptions) -> RunCellRequest:
    check_names(options, CellOptions)
    return RunCellRequest(
        sandbox_id=sandbox_id,
        code=code,
        language=language,
        kernel_id=kernel_id,
        env=dict(options.get("env") or {}),
        timeout=duration(options.get("timeout")),
    )
