# Generated from _async/interceptor.py by sdk/python/generate.py. DO NOT EDIT.
"""Makes the generated clients raise the SDK's errors."""

import contextlib
from collections.abc import Generator, Iterator, Awaitable, Callable
from typing import Any, TypeVar, cast

from connectrpc.client import ResponseMetadata
from connectrpc.errors import ConnectError

from .._errors import ResourceExhaustedError, from_code

Request = TypeVar("Request")
Reply = TypeVar("Reply")


class Interceptor:
    def intercept_unary_sync(
        self, call: Callable[[Request, Any], Reply], request: Request, context: Any
    ) -> Reply:
        return _answered(lambda: call(request, context))

    def intercept_client_stream_sync(
        self, call: Callable[[Request, Any], Reply], request: Request, context: Any
    ) -> Reply:
        return _answered(lambda: call(request, context))

    def intercept_server_stream_sync(
        self, call: Callable[[Request, Any], Iterator[Reply]], request: Request, context: Any
    ) -> Iterator[Reply]:
        with contextlib.closing(cast(Generator[Reply], call(request, context))) as stream:
            try:
                if (first := _answered(lambda: next(stream, None))) is not None:
                    yield first
                for message in stream:
                    yield message
                return
            except ConnectError as error:
                failure = _translate(error, ResponseMetadata())
        raise failure


def _answered(action: Callable[[], Reply]) -> Reply:
    with ResponseMetadata() as metadata:
        try:
            return action()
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
