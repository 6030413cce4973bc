# Generated from _async/approvals.py by sdk/python/generate.py. DO NOT EDIT.
"""What has stopped at the gate."""

import time
from collections.abc import Generator, Iterator
from datetime import timedelta
from typing import Literal

from .. import _blocking as system
from .._errors import FailedPreconditionError
from .._gen.glovebox.v1 import approval_pb
from .._gen.glovebox.v1.approval_pb import Approval
from .._options import Seconds, duration
from . import transfer
from .link import LONG_POLL, POLL_INTERVAL, Link


class Approvals:
    """An agent wrote the act that an approval shows: escape it before showing it to a person."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def get(self, approval_id: str) -> Approval:
        request = approval_pb.GetApprovalRequest(id=approval_id)
        return self._link.repeat(self._link.api.approvals.get_approval, request)

    def wait(self, approval_id: str, *, timeout: Seconds | None = None) -> Approval:
        """Returns the approval once it is no longer pending, or as it is when the timeout has passed."""
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        while True:
            asked = time.monotonic()
            wait = duration(min(LONG_POLL, max(0, deadline - asked)))
            request = approval_pb.GetApprovalRequest(id=approval_id, wait=wait)
            approval = self._link.repeat(self._link.api.approvals.get_approval, request)
            if approval.state != "pending" or time.monotonic() >= deadline:
                return approval
            system.sleep(max(0, asked + POLL_INTERVAL - time.monotonic()))

    def approve(self, approval_id: str, *, comment: str = "") -> Approval:
        """Adds this key's consent. The approval stays pending while it needs another's."""
        request = approval_pb.ApproveRequest(id=approval_id, comment=comment)
        return self._link.once(self._link.api.approvals.approve, request)

    def deny(self, approval_id: str, *, comment: str = "") -> Approval:
        """Refuses it. The agent is told the comment."""
        request = approval_pb.DenyRequest(id=approval_id, comment=comment)
        return self._link.once(self._link.api.approvals.deny, request)

    def read_body(self, approval_id: str) -> bytes:
        """Returns the exact body of a held request, or a call's arguments, checked against the approval's hash."""
        approval = self.get(approval_id)
        if approval.request is not None:
            size, sha256 = approval.request.body_size, approval.request.body_sha256
        elif approval.call is not None:
            size, sha256 = approval.call.arguments_size, approval.call.arguments_sha256
        else:
            raise FailedPreconditionError(f"{approval_id} is of kind {approval.kind}; only a request or a call has one")

        def pieces() -> Generator[bytes]:
            request = approval_pb.ReadApprovalBodyRequest(id=approval_id)
            while data := (self._link.repeat(self._link.api.approvals.read_approval_body, request)).data:
                yield data
                request.offset += len(data)
                if request.offset >= size:
                    return

        return transfer.collect(transfer.verified(pieces(), f"the body of {approval_id}", size, sha256))

    def list(
        self,
        *,
        state: Literal["pending", "approved", "denied", "expired", "void"] | None = None,
        task_id: str = "",
        sandbox_id: str = "",
    ) -> Iterator[Approval]:
        """Yields approvals, newest first, without a request's headers and body."""
        request = approval_pb.ListApprovalsRequest(state=state or "", task_id=task_id, sandbox_id=sandbox_id)
        return self._link.pages(self._link.api.approvals.list_approvals, request)
