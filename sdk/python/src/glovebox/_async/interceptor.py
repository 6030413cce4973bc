"""Makes the generated clients raise the SDK's errors."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar, cast

from connectrpc.client import ResponseMetadata
from connectrpc.errors import ConnectError

from .._errors import ResourceExhaustedError, from_code

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class AsyncInterceptor:
    async def intercept_unary(
        self, call: Callable[[Request, Any], Awaitable[Reply]], request: Request, context: Any
    ) -> Reply:
        return await _answered(lambda: call(request, context))

    async def intercept_client_stream(
        self, call: Callable[[Request, Any], Awaitable[Reply]], request: Request, context: Any
    ) -> Reply:
        return await _answered(lambda: call(request, context))

    async def intercept_server_stream(
        self, call: Callable[[Request, Any], AsyncIterator[Reply]], request: Request, context: Any
    ) -> AsyncIterator[Reply]:
        async with contextlib.aclosing(cast(AsyncGenerator[Reply], call(request, context))) as stream:
            try:
                if (first := await _answered(lambda: anext(stream, None))) is not None:
                    yield first
                async for message in stream:
                    yield message
                return
            except ConnectError as error:
                failure = _translate(error, ResponseMetadata())
        raise failure


async def _answered(action: Callable[[], Awaitable[Reply]]) -> Reply:
    with ResponseMetadata() as metadata:
        try:
            return await action()
        except ConnectError as error:
            failure = _translate(error, metadata)
    raise failure


def _translate(error: ConnectError, metadata: ResponseMetadata) -> BaseException:
    """connectrpc wraps whatever passes through it, a cancellation or the error of an upload's source too."""
    if error.__cause__ is not None:
        return error.__cause__
    failure = from_code(error.code.value, error.message)
    wait = metadata.headers.get("retry-after") or metadata.trailers.get("retry-after") or ""
    if isinstance(failure, ResourceExhaustedError) and wait.isdecimal():
        failure.retry_after = float(wait)
    return failure
