# Generated from _async/api.py by sdk/python/generate.py. DO NOT EDIT.
"""The generated clients, each imported when it is first used."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from .http import Http
from .interceptor import Interceptor

if TYPE_CHECKING:
    from .._gen.glovebox.v1 import (
        approval_connect,
        artifact_connect,
        audit_connect,
        console_connect,
        event_connect,
        file_connect,
        fleet_connect,
        input_connect,
        interpreter_connect,
        key_connect,
        metric_connect,
        policy_connect,
        port_connect,
        run_connect,
        sandbox_connect,
        secret_connect,
        snapshot_connect,
        task_connect,
        template_connect,
        tenant_connect,
        usage_connect,
        volume_connect,
        webhook_connect,
    )


class Api:
    """Reaches every call of the API, with the messages of `glovebox.v1`. These clients never retry."""

    approvals: approval_connect.ApprovalServiceClientSync
    artifacts: artifact_connect.ArtifactServiceClientSync
    audit: audit_connect.AuditServiceClientSync
    console: console_connect.ConsoleServiceClientSync
    events: event_connect.EventServiceClientSync
    files: file_connect.FileServiceClientSync
    fleet: fleet_connect.FleetServiceClientSync
    inputs: input_connect.InputServiceClientSync
    interpreter: interpreter_connect.InterpreterServiceClientSync
    keys: key_connect.KeyServiceClientSync
    members: console_connect.MemberServiceClientSync
    metrics: metric_connect.MetricServiceClientSync
    policies: policy_connect.PolicyServiceClientSync
    ports: port_connect.PortServiceClientSync
    rules: approval_connect.RuleServiceClientSync
    runs: run_connect.RunServiceClientSync
    sandboxes: sandbox_connect.SandboxServiceClientSync
    secrets: secret_connect.SecretServiceClientSync
    snapshots: snapshot_connect.SnapshotServiceClientSync
    tasks: task_connect.TaskServiceClientSync
    templates: template_connect.TemplateServiceClientSync
    tenants: tenant_connect.TenantServiceClientSync
    usage: usage_connect.UsageServiceClientSync
    volumes: volume_connect.VolumeServiceClientSync
    webhooks: webhook_connect.WebhookServiceClientSync

    def __init__(self, url: str, http: Http) -> None:
        self._url, self._http = url, http

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in Api.__annotations__:
                raise AttributeError(f"the API has no service {name!r}")
            module, _, kind = Api.__annotations__[name].partition(".")
            client = getattr(importlib.import_module(f"glovebox._gen.glovebox.v1.{module}"), kind)(
                self._url,
                http_client=self._http,
                interceptors=[Interceptor()],
                accept_compression=(),
                send_compression=None,
            )
            setattr(self, name, client)
            return client

        def __dir__(self) -> list[str]:
            return list(Api.__annotations__)
