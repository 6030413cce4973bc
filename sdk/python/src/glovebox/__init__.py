"""Run commands and code in Glovebox sandboxes.

    from glovebox import Sandbox

    with Sandbox.create() as sandbox:
        print(sandbox.run("echo hi").stdout)

`AsyncSandbox` and `AsyncClient` are the same for asyncio. `glovebox.v1` has the API's messages.
"""

import importlib
from typing import TYPE_CHECKING

from ._errors import (
    AbortedError,
    AlreadyExistsError,
    CommandError,
    DataLossError,
    DeniedError,
    FailedPreconditionError,
    GloveboxError,
    InvalidArgumentError,
    NoInstanceError,
    NotFoundError,
    OutOfRangeError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)

if TYPE_CHECKING:
    from ._async.cells import AsyncKernel, AsyncRunningCell
    from ._async.client import AsyncClient
    from ._async.feed import AsyncWatch
    from ._async.files import AsyncFiles
    from ._async.process import AsyncProcess
    from ._async.sandbox import AsyncSandbox
    from ._cells import Cell, CellResult, Table
    from ._gen.glovebox.v1.sandbox_pb import Input
    from ._gen.glovebox.v1.volume_pb import VolumeMount
    from ._options import CellOptions, CommandOptions, RunOptions, SandboxOptions
    from ._pack import Copied, Skipped
    from ._runs import Output, Run
    from ._sync.cells import Kernel, RunningCell
    from ._sync.client import Client, run
    from ._sync.feed import Watch
    from ._sync.files import Files
    from ._sync.process import Process
    from ._sync.sandbox import Sandbox

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "AsyncClient",
    "AsyncFiles",
    "AsyncKernel",
    "AsyncProcess",
    "AsyncRunningCell",
    "AsyncSandbox",
    "AsyncWatch",
    "Cell",
    "CellOptions",
    "CellResult",
    "Client",
    "CommandError",
    "CommandOptions",
    "Copied",
    "DataLossError",
    "DeniedError",
    "FailedPreconditionError",
    "Files",
    "GloveboxError",
    "Input",
    "InvalidArgumentError",
    "Kernel",
    "NoInstanceError",
    "NotFoundError",
    "OutOfRangeError",
    "Output",
    "PermissionDeniedError",
    "Process",
    "ResourceExhaustedError",
    "Run",
    "RunOptions",
    "RunningCell",
    "Sandbox",
    "SandboxOptions",
    "Skipped",
    "Table",
    "UnauthenticatedError",
    "UnavailableError",
    "VolumeMount",
    "Watch",
    "run",
]

# These are imported when first used, so that a program pays only for the layer that it uses.
_MODULES = {
    "._async.cells": ["AsyncKernel", "AsyncRunningCell"],
    "._async.client": ["AsyncClient"],
    "._async.feed": ["AsyncWatch"],
    "._async.files": ["AsyncFiles"],
    "._async.process": ["AsyncProcess"],
    "._async.sandbox": ["AsyncSandbox"],
    "._cells": ["Cell", "CellResult", "Table"],
    "._gen.glovebox.v1.sandbox_pb": ["Input"],
    "._gen.glovebox.v1.volume_pb": ["VolumeMount"],
    "._options": ["CellOptions", "CommandOptions", "RunOptions", "SandboxOptions"],
    "._pack": ["Copied", "Skipped"],
    "._runs": ["Output", "Run"],
    "._sync.cells": ["Kernel", "RunningCell"],
    "._sync.client": ["Client", "run"],
    "._sync.feed": ["Watch"],
    "._sync.files": ["Files"],
    "._sync.process": ["Process"],
    "._sync.sandbox": ["Sandbox"],
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = value = getattr(importlib.import_module(module, __name__), name)
                return value
        raise AttributeError(f"module 'glovebox' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
