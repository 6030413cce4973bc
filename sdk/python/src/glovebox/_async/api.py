"""The generated clients, each imported when it is first used."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from .http import AsyncHttp
from .interceptor import AsyncInterceptor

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


class AsyncApi:
    """Reaches every call of the API, with the messages of `glovebox.v1`. These clients never retry."""

    approvals: approval_connect.ApprovalServiceClient
    artifacts: artifact_connect.ArtifactServiceClient
    audit: audit_connect.AuditServiceClient
    console: console_connect.ConsoleServiceClient
    events: event_connect.EventServiceClient
    files: file_connect.FileServiceClient
    fleet: fleet_connect.FleetServiceClient
    inputs: input_connect.InputServiceClient
    interpreter: interpreter_connect.InterpreterServiceClient
    keys: key_connect.KeyServiceClient
    members: console_connect.MemberServiceClient
    metrics: metric_connect.MetricServiceClient
    policies: policy_connect.PolicyServiceClient
    ports: port_connect.PortServiceClient
    rules: approval_connect.RuleServiceClient
    runs: run_connect.RunServiceClient
    sandboxes: sandbox_connect.SandboxServiceClient
    secrets: secret_connect.SecretServiceClient
    snapshots: snapshot_connect.SnapshotServiceClient
    tasks: task_connect.TaskServiceClient
    templates: template_connect.TemplateServiceClient
    tenants: tenant_connect.TenantServiceClient
    usage: usage_connect.UsageServiceClient
    volumes: volume_connect.VolumeServiceClient
    webhooks: webhook_connect.WebhookServiceClient

    def __init__(self, url: str, http: AsyncHttp) -> None:
        self._url, self._http = url, http

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in AsyncApi.__annotations__:
                raise AttributeError(f"the API has no service {name!r}")
            module, _, kind = AsyncApi.__annotations__[name].partition(".")
            client = getattr(importlib.import_module(f"glovebox._gen.glovebox.v1.{module}"), kind)(
                self._url,
                http_client=self._http,
                interceptors=[AsyncInterceptor()],
                accept_compression=(),
                send_compression=None,
            )
            setattr(self, name, client)
            return client

        def __dir__(self) -> list[str]:
            return list(AsyncApi.__annotations__)
