"""Calls that outlast a lost connection, and undo themselves when their caller gives up."""

import functools
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from .. import _awaiting as system
from .._backoff import Backoff
from .._errors import AbortedError, GloveboxError, had_no_effect
from .._instance import Instance, find_instance
from .._route import Route
from .api import AsyncApi
from .http import AsyncHttp

T = TypeVar("T")
Request = TypeVar("Request", contravariant=True)
Reply = TypeVar("Reply", covariant=True)

DEFAULT_RETRY_FOR = 30.0
LONG_POLL = 25.0
"""Below the idle timeout of the usual proxies."""
POLL_INTERVAL = 0.2

# An API that never answered is more often absent than restarting.
_UNREACHED_PATIENCE = 0.5
_UNDO_SECONDS = 5.0
# More than the API takes to say that it is unavailable, and less than a proxy lets a call be silent.
_LONG_CALL = 15.0


class AsyncCall(Protocol[Request, Reply]):
    def __call__(self, request: Request, /, *, headers: Mapping[str, str] | None = None) -> Awaitable[Reply]: ...


class PageRequest(Protocol):
    page_token: str


class Page(Protocol[Reply]):
    @property
    def items(self) -> Sequence[Reply]: ...
    @property
    def next_page_token(self) -> str: ...


Listing = TypeVar("Listing", bound=PageRequest)


class AsyncLink:
    def __init__(self, instance: Instance, retry_for: float, context: ssl.SSLContext | None) -> None:
        self.url = instance.url
        self.http = AsyncHttp(Route(instance, context), instance.key)
        self.api = AsyncApi(instance.url, self.http)
        self._retry_for = retry_for

    async def pause(self, backoff: Backoff, error: GloveboxError) -> None:
        """Returns when it is time for another attempt, or raises the error."""
        patience = self._retry_for if self.http.reached else min(self._retry_for, _UNREACHED_PATIENCE)
        await system.sleep(backoff.next_pause(error, patience))

    async def attempt(self, action: Callable[[], Awaitable[T]], *, repeatable: bool = True, lasting: bool = False) -> T:
        """A `lasting` call is silent while it goes well, so a failure after a long time is a new outage."""
        backoff = Backoff()
        while True:
            began = time.monotonic()
            try:
                return await action()
            except GloveboxError as error:
                if not repeatable and not had_no_effect(error):
                    raise
                if lasting and not had_no_effect(error) and time.monotonic() - began > _LONG_CALL:
                    backoff.reset()
                await self.pause(backoff, error)

    async def repeat(self, call: AsyncCall[Request, T], request: Request) -> T:
        """Makes a call that is safe to make twice, until it gets an answer."""
        return await self.attempt(lambda: call(request))

    async def once(self, call: AsyncCall[Request, T], request: Request) -> T:
        """Makes a call that must not take effect twice."""
        return await self.attempt(lambda: call(request), repeatable=False)

    async def create(
        self,
        call: AsyncCall[Request, T],
        request: Request,
        key: Mapping[str, str],
        undo: Callable[[T], Awaitable[object]] | None = None,
    ) -> T:
        """If the caller is interrupted, the same key finds what was made, for `undo`."""

        async def make() -> T:
            try:
                return await self.attempt(lambda: call(request, headers=key))
            except AbortedError:  # An earlier attempt was still going on, and then failed.
                return await self.attempt(lambda: call(request, headers=key))

        try:
            return await make()
        except BaseException as cause:
            if undo and not isinstance(cause, Exception) and self.http.reached:

                async def find_and_undo() -> None:
                    await undo(await make())

                await clean_up(cause, "what the call made could not be ended", find_and_undo)
            raise

    async def pages(self, call: AsyncCall[Listing, Page[T]], request: Listing) -> AsyncIterator[T]:
        while True:
            page = await self.repeat(call, request)
            for item in page.items:
                yield item
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


async def clean_up(cause: BaseException, otherwise: str, action: Callable[[], Awaitable[object]]) -> None:
    """Acts while `cause` is on its way up, for a few seconds at most. A failure becomes a note on it."""
    try:
        await system.regardless(_UNDO_SECONDS, action)
    except Exception as error:
        cause.add_note(f"{otherwise}: {str(error) or 'timed out'}")


def default_link() -> AsyncLink:
    """Looks for the instance each time, since a local one may have come back on another port."""
    return _shared_link(find_instance())


@functools.lru_cache(maxsize=4)
def _shared_link(instance: Instance) -> AsyncLink:
    return AsyncLink(instance, DEFAULT_RETRY_FOR, None)
