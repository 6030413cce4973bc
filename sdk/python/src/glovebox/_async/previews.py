"""URLs to the ports of sandboxes."""

from .._gen.glovebox.v1.port_pb import DeletePreviewRequest
from .link import AsyncLink


class AsyncPreviews:
    """A sandbox's `preview` makes one, and its `previews` lists them."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def delete(self, preview_id: str) -> None:
        """Makes its token useless, and cuts its open connections."""
        await self._link.once(self._link.api.ports.delete_preview, DeletePreviewRequest(id=preview_id))
