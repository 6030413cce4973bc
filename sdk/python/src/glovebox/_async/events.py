"""The tenant's events."""

import collections

from .._gen.glovebox.v1.event_pb import Event, WatchEventsRequest
from .feed import AsyncFeed, AsyncWatch
from .link import AsyncLink

_REMEMBERED_EVENTS = 4096


async def watch_events(link: AsyncLink, request: WatchEventsRequest) -> AsyncWatch[Event]:
    feed = AsyncFeed(link, lambda: link.api.events.watch_events(request))
    ready = await feed.receive()
    # A `ready` that follows a given cursor precedes the backlog, so it must not move the cursor.
    request.after = request.after or ready.cursor
    feed.resumable = bool(request.after)
    seen: collections.OrderedDict[str, None] = collections.OrderedDict()

    async def receive() -> Event:
        while True:
            if (event := await feed.receive()).type == "ready":
                continue
            request.after, feed.resumable = event.cursor, True
            feed.advanced()
            if event.id not in seen:  # Delivery is at least once.
                seen[event.id] = None
                if len(seen) > _REMEMBERED_EVENTS:
                    seen.popitem(last=False)
                return event

    return AsyncWatch(receive, feed.close)
