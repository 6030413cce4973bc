# Generated from _async/link.py by sdk/python/generate.py. DO NOT EDIT.
"""Calls that outlast a lost connection, and undo themselves when their caller gives up."""

import functools
import ssl
import time
from collections.abc import Iterator, Awaitable, Callable, Mapping, Sequence
from typing import Protocol, TypeVar

from .. import _blocking as system
from .._backoff import Backoff
from .._errors import AbortedError, GloveboxError, had_no_effect
from .._instance import Instance, find_instance
from .._route import Route
from .api import Api
from .http import Http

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


class Call(Protocol[Request, Reply]):
    def __call__(self, request: Request, /, *, headers: Mapping[str, str] | None = None) -> Reply: ...


class PageRequest(Protocol):
    page_token: str


class Page(Protocol[Reply]):
    @property
    def items(self) -> Sequence[Reply]: ...
    @property
    def next_page_token(self) -> str: ...


Listing = TypeVar("Listing", bound=PageRequest)


class Link:
    def __init__(self, instance: Instance, retry_for: float, context: ssl.SSLContext | None) -> None:
        self.url = instance.url
        self.http = Http(Route(instance, context), instance.key)
        self.api = Api(instance.url, self.http)
        self._retry_for = retry_for

    def pause(self, backoff: Backoff, error: GloveboxError) -> None:
        """Returns when it is time for another attempt, or raises the error."""
        patience = self._retry_for if self.http.reached else min(self._retry_for, _UNREACHED_PATIENCE)
        system.sleep(backoff.next_pause(error, patience))

    def attempt(self, action: Callable[[], T], *, repeatable: bool = True, lasting: bool = False) -> T:
        """A `lasting` call is silent while it goes well, so a failure after a long time is a new outage."""
        backoff = Backoff()
        while True:
            began = time.monotonic()
            try:
                return action()
            except GloveboxError as error:
                if not repeatable and not had_no_effect(error):
                    raise
                if lasting and not had_no_effect(error) and time.monotonic() - began > _LONG_CALL:
                    backoff.reset()
                self.pause(backoff, error)

    def repeat(self, call: Call[Request, T], request: Request) -> T:
        """Makes a call that is safe to make twice, until it gets an answer."""
        return self.attempt(lambda: call(request))

    def once(self, call: Call[Request, T], request: Request) -> T:
        """Makes a call that must not take effect twice."""
        return self.attempt(lambda: call(request), repeatable=False)

    def create(
        self,
        call: Call[Request, T],
        request: Request,
        key: Mapping[str, str],
        undo: Callable[[T], object] | None = None,
    ) -> T:
        """If the caller is interrupted, the same key finds what was made, for `undo`."""

        def make() -> T:
            try:
                return self.attempt(lambda: call(request, headers=key))
            except AbortedError:  # An earlier attempt was still going on, and then failed.
                return self.attempt(lambda: call(request, headers=key))

        try:
            return make()
        except BaseException as cause:
            if undo and not isinstance(cause, Exception) and self.http.reached:

                def find_and_undo() -> None:
                    undo(make())

                clean_up(cause, "what the call made could not be ended", find_and_undo)
            raise

    def pages(self, call: Call[Listing, Page[T]], request: Listing) -> Iterator[T]:
        while True:
            page = self.repeat(call, request)
            for item in page.items:
                yield item
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token


def clean_up(cause: BaseException, otherwise: str, action: Callable[[], object]) -> None:
    """Acts while `cause` is on its way up, for a few seconds at most. A failure becomes a note on it."""
    try:
        system.regardless(_UNDO_SECONDS, action)
    except Exception as error:
        cause.add_note(f"{otherwise}: {str(error) or 'timed out'}")


def default_link() -> Link:
    """Looks for the instance each time, since a local one may have come back on another port."""
    return _shared_link(find_instance())


@functools.lru_cache(maxsize=4)
def _shared_link(instance: Instance) -> Link:
    return Link(instance, DEFAULT_RETRY_FOR, None)
