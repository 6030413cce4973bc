"""What the SDK raises."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._runs import Run


class GloveboxError(Exception):
    """Glovebox refused a call, or its outcome is unknown."""

    code = "unknown"
    """The API's code, such as `not_found`."""


class InvalidArgumentError(GloveboxError):
    """A field is malformed, or above the tenant's limit."""

    code = "invalid_argument"


class FailedPreconditionError(GloveboxError):
    """The sandbox, run or task has ended, or no host could ever serve the request."""

    code = "failed_precondition"


class OutOfRangeError(GloveboxError):
    """The output or the events that were asked for are no longer kept."""

    code = "out_of_range"


class UnauthenticatedError(GloveboxError):
    """The key is unknown or revoked."""

    code = "unauthenticated"


class PermissionDeniedError(GloveboxError):
    """The key's role, a ceiling, a label or a file's permissions forbid it."""

    code = "permission_denied"


class DeniedError(PermissionDeniedError):
    """A run or a sandbox waited at the gate and never started."""

    def __init__(
        self, message: str, *, approval_id: str = "", sandbox_id: str = "", run_id: str = "", reason: str = ""
    ) -> None:
        super().__init__(message)
        self.approval_id = approval_id
        self.sandbox_id = sandbox_id
        self.run_id = run_id
        """Empty for a sandbox."""
        self.reason = reason
        """May hold an approver's comment."""


class NotFoundError(GloveboxError):
    """There is no such file, or no such object in this tenant."""

    code = "not_found"


class AlreadyExistsError(GloveboxError):
    """A name is taken, or an idempotency key was used for another request."""

    code = "already_exists"


class AbortedError(GloveboxError):
    """Something else changed the object meanwhile."""

    code = "aborted"


class ResourceExhaustedError(GloveboxError):
    """A quota, a budget, the rate or a size was passed."""

    code = "resource_exhausted"
    retry_after: float | None = None
    """Seconds after which the same call will be admitted. Only the rate limit says."""


class UnavailableError(GloveboxError):
    """Glovebox could not be reached, or the connection broke."""

    code = "unavailable"
    _sent = True


class DataLossError(GloveboxError):
    """What arrived is not what was stored."""

    code = "data_loss"


class NoInstanceError(GloveboxError):
    """The settings name no usable instance, and no local one was found."""


class CommandError(GloveboxError):
    """A command that was run with `check=True` did not exit with 0."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        run = self.run
        details = [text for text in (run.message, run.stderr[-1000:].strip()) if text]
        return "\n".join([f"{run.id} ended as {run.ending} with exit code {run.exit_code}", *details])


_BY_CODE = {kind.code: kind for kind in GloveboxError.__subclasses__() if kind.code != GloveboxError.code}


def from_code(code: str, message: str) -> GloveboxError:
    error = _BY_CODE.get(code, GloveboxError)(message)
    error.code = code
    return error


def denied(*, approval_id: str, sandbox_id: str, run_id: str = "", reason: str) -> DeniedError:
    message = f"{run_id or sandbox_id} did not start: {reason or f'approval {approval_id} was not given'}"
    return DeniedError(message, approval_id=approval_id, sandbox_id=sandbox_id, run_id=run_id, reason=reason)


def unsent(message: str) -> UnavailableError:
    """Reports a request that never left, which any call may therefore repeat."""
    error = UnavailableError(message)
    error._sent = False
    return error


def had_no_effect(error: BaseException) -> bool:
    if isinstance(error, UnavailableError):
        return not error._sent
    return isinstance(error, ResourceExhaustedError)
