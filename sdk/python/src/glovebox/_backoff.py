"""Decides whether, and when, a failed call is tried again."""

import random
import time

from ._errors import GloveboxError, ResourceExhaustedError, UnavailableError

_FIRST_PAUSE = 0.02
_LONGEST_PAUSE = 1.0


class Backoff:
    """Paces the attempts during one outage."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._since: float | None = None
        self._pause = 0.0

    def next_pause(self, error: GloveboxError, patience: float) -> float:
        """Returns the seconds to wait, or raises the error if it is time to give up."""
        if isinstance(error, ResourceExhaustedError) and error.retry_after is not None:
            least = error.retry_after
        elif isinstance(error, UnavailableError):
            least = 0.0
        else:
            raise error
        now = time.monotonic()
        if self._since is None:
            self._since = now
        self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        # The module's own generator is left alone, since the caller may have seeded it.
        pause = least + random.SystemRandom().uniform(self._pause / 2, self._pause)
        if now - self._since + pause > patience:
            raise error
        return pause
