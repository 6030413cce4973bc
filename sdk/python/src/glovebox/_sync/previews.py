# Generated from _async/previews.py by sdk/python/generate.py. DO NOT EDIT.
"""URLs to the ports of sandboxes."""

from .._gen.glovebox.v1.port_pb import DeletePreviewRequest
from .link import Link


class Previews:
    """A sandbox's `preview` makes one, and its `previews` lists them."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def delete(self, preview_id: str) -> None:
        """Makes its token useless, and cuts its open connections."""
        self._link.once(self._link.api.ports.delete_preview, DeletePreviewRequest(id=preview_id))
