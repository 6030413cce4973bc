"""Translates the operations of ../../scenarios/README.md into calls of the SDK."""

import dataclasses
import json
import os
from unittest import mock

from glovebox import AsyncClient, AsyncSandbox, CellResult, CommandError, GloveboxError, Input, VolumeMount
from glovebox.v1 import GetTenantRequest
from protobuf import Message


class Abandoned(Exception):
    pass


def plain(value):
    if isinstance(value, Message):
        return json.loads(value.to_json(use_proto_field_name=True))
    if dataclasses.is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return None if isinstance(value, bytes) else value


def exact(value):
    if isinstance(value, dict):
        return {name: exact(item) for name, item in value.items()}
    if isinstance(value, list):
        return [exact(item) for item in value]
    return f"#{json.dumps(value)}" if type(value) in (int, float) else value


def cell_result(result: CellResult):
    table = result.table and plain(result.table) | {"rows": exact(result.table.rows)}
    return {"png_hex": result.png[:8].hex(), "table": table}


async def listed(items):
    return {"items": [plain(item) async for item in items]}


class Runner:
    def __init__(self):
        self.handles = {}

    async def perform(self, op, args):
        args, (subject, _, verb) = args or {}, op.rpartition(".")
        try:
            if own := getattr(self, "op_" + op.replace(".", "_"), None):
                return {"result": plain(await own(**args))}
            call = getattr(await self.subject(subject, args), verb)
            result = call(*([args.pop("id")] if "id" in args else []), **args)
            return {"result": await listed(result) if verb in ("list", "previews") else plain(await result)}
        except (GloveboxError, Abandoned) as error:
            facts = {name: getattr(error, name, "") for name in ("code", "approval_id", "reason")}
            if isinstance(error, CommandError):
                facts["exit_code"] = error.run.exit_code
            return {"error": facts | {"type": type(error).__name__, "message": str(error)}}

    async def subject(self, name, args):
        """Returns the object whose method an operation is, if it has none of its own here."""
        if name == "sandbox":
            return await self.sandbox(args.pop("sandbox"))
        if name == "files":
            return (await self.sandbox(args.pop("sandbox"), args.pop("user", None))).files
        if name == "kernels":
            del args["sandbox"]
            return self.handles[args.pop("kernel")]
        if name in ("process", "stream"):
            return self.handles[args.pop(name)]
        return getattr(self.client, name)

    async def sandbox(self, id, user=None):
        sandbox = self.handles.get(id) or await AsyncSandbox.connect(id, client=self.client)
        return sandbox.as_user(user) if user else sandbox

    def keep(self, handle):
        id = getattr(handle, "id", f"stream-{len(self.handles)}")
        self.handles[id] = handle
        return {"id": id}

    def options(self, args, seen):
        if "inputs" in args:
            args["inputs"] = [Input(content=item.pop("text", "").encode(), **item) for item in args["inputs"]]
        if "volumes" in args:
            args["volumes"] = [VolumeMount(**item) for item in args["volumes"]]
        if "terminal" in args:
            args["terminal"] = (args["terminal"]["rows"], args["terminal"]["columns"])
        decision, on_output = args.pop("on_waiting", None), args.pop("on_output", None)

        async def on_waiting(id):
            seen["waited"] = seen.get("waited", 0) + 1
            if decision == "abandon":
                raise Abandoned
            if decision == "deny":
                await self.client.approvals.deny(id, comment="not today")
            else:
                await self.client.approvals.approve(id)

        def collector(name):
            def collect(text):
                if on_output == "abandon":
                    raise Abandoned
                seen[name] = seen.get(name, "") + text

            return collect

        if decision:
            args["on_waiting"] = on_waiting
        if on_output:
            args |= {"on_stdout": collector("streamed_stdout"), "on_stderr": collector("streamed_stderr")}
        return args

    async def op_client(self, env=None, **args):
        self.handles = {}
        with mock.patch.dict(os.environ, env or {}):
            self.client = AsyncClient(**args)

    async def op_create(self, **args):
        sandbox = await AsyncSandbox.create(client=self.client, **self.options(args, seen := {}))
        self.keep(sandbox)
        return plain(await sandbox.info()) | seen

    async def op_scoped(self):
        async with self.client.sandboxes.create() as sandbox:
            return {"id": sandbox.id}

    async def op_sandbox_fork(self, sandbox):
        return self.keep(await (await self.sandbox(sandbox)).fork())

    async def op_sandbox_add_input(self, sandbox, name, text, **args):
        await (await self.sandbox(sandbox)).add_input(name, text, **args)

    async def op_sandbox_ports(self, sandbox):
        return {"items": await (await self.sandbox(sandbox)).ports()}

    async def op_run(self, sandbox=None, hex=False, **args):
        place = await self.sandbox(sandbox) if sandbox else self.client
        run = await place.run(**self.options(args, seen := {}))
        return plain(run) | seen | ({"stdout_hex": run.stdout_bytes.hex()} if hex else {})

    async def op_start(self, sandbox, **args):
        return self.keep(await (await self.sandbox(sandbox)).start(**self.options(args, {})))

    async def op_attach(self, process, **args):
        return self.keep(await self.client.attach(process, **args))

    async def op_process_read(self, process, until):
        text = ""
        async for output in self.handles[process]:
            text += output.text if output.stream == "stdout" else ""
            if until in text:
                return {"text": text}
        raise EOFError(f"the command ended after {text!r}")

    async def op_process_write(self, process, text):
        await self.handles[process].write(text)

    async def op_runs_list(self, sandbox):
        return await listed((await self.sandbox(sandbox)).runs())

    async def op_files_write(self, path, text, mode=0, **args):
        return await (await self.subject("files", args)).write(path, text, mode=mode)

    async def op_files_read(self, path, **args):
        return {"text": await (await self.subject("files", args)).read_text(path)}

    async def op_files_upload_folder(self, **args):
        copied = await (await self.subject("files", args)).upload_folder(**args)
        return {"skipped": sorted(entry.path for entry in copied.skipped)}

    async def op_files_download_folder(self, **args):
        copied = await (await self.subject("files", args)).download_folder(**args)
        return {"skipped": sorted(entry.path for entry in copied.skipped)}

    async def op_files_watch(self, **args):
        return self.keep(await (await self.subject("files", args)).watch(**args))

    async def op_events(self, sandbox=""):
        return self.keep(await self.client.events(sandbox_id=sandbox))

    async def op_stream_read(self, stream, until):
        items = []
        async for event in self.handles[stream]:
            items.append(plain(event))
            if event.type == until:
                return {"items": items}
        raise EOFError(f"the stream ended after {items}")

    async def op_cell(self, sandbox, kernel=None, **args):
        place = self.handles[kernel] if kernel else await self.sandbox(sandbox)
        interrupt = args.get("on_output") == "interrupt"
        options = self.options(args, seen := {})
        if interrupt:
            async with place.start_cell(**options) as running:
                await anext(running)
                await running.interrupt()
                cell = await running.wait()
        else:
            cell = await place.run_cell(**options)
        results = [cell_result(result) for result in cell.results]
        rest = plain(dataclasses.replace(cell, results=[]))
        return rest | seen | {"text": cell.text, "value": exact(cell.value), "results": results}

    async def op_kernels_create(self, sandbox, **args):
        return self.keep(await (await self.sandbox(sandbox)).kernels.create(**args))

    async def op_policies_suggest(self, id):
        return {"policy": await self.client.policies.suggest(id)}

    async def op_inputs_create(self, name, text, **args):
        return await self.client.inputs.create(name, text, **args)

    async def op_artifacts_read(self, id):
        return {"text": (await self.client.artifacts.read(id)).decode()}

    async def op_api_get_tenant(self, name):
        return await self.client.api.tenants.get_tenant(GetTenantRequest(name=name))
