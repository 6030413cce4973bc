"""What sandboxes have staged."""

from collections.abc import AsyncGenerator, AsyncIterator
from typing import Literal

from .._gen.glovebox.v1 import artifact_pb
from .._gen.glovebox.v1.artifact_pb import Artifact
from .._options import LocalPath
from . import transfer
from .feed import AsyncFeed
from .link import AsyncLink


class AsyncArtifacts:
    """A sandbox chose an artifact's `path`, so never use that as a local one."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def get(self, artifact_id: str) -> Artifact:
        request = artifact_pb.GetArtifactRequest(id=artifact_id)
        return await self._link.repeat(self._link.api.artifacts.get_artifact, request)

    async def read(self, artifact_id: str) -> bytes:
        """Returns its bytes, checked against its size and hash."""
        return await transfer.collect(self._content(await self.get(artifact_id)))

    async def download(self, artifact_id: str, local: LocalPath) -> Artifact:
        """Is `read` into `local`, which then holds either what it held before or the whole artifact."""
        artifact = await self.get(artifact_id)
        await transfer.save(self._content(artifact), local, 0o666)
        return artifact

    async def promote(self, artifact_id: str, *, sha256: str = "") -> Artifact:
        """Asks the gate to publish it. If it comes back still `staged`, `approval_id` names what it waits for."""
        request = artifact_pb.PromoteArtifactRequest(id=artifact_id, sha256=sha256)
        return await self._link.once(self._link.api.artifacts.promote_artifact, request)

    async def reject(self, artifact_id: str) -> Artifact:
        """Deletes a staged artifact's bytes."""
        request = artifact_pb.RejectArtifactRequest(id=artifact_id)
        return await self._link.once(self._link.api.artifacts.reject_artifact, request)

    def list(
        self,
        *,
        state: Literal["staged", "promoted", "rejected", "expired"] | None = None,
        task_id: str = "",
        run_id: str = "",
    ) -> AsyncIterator[Artifact]:
        """Yields artifacts, newest first."""
        request = artifact_pb.ListArtifactsRequest(state=state or "", task_id=task_id, run_id=run_id)
        return self._link.pages(self._link.api.artifacts.list_artifacts, request)

    def _content(self, artifact: Artifact) -> AsyncGenerator[bytes]:
        return transfer.verified(self._pieces(artifact.id), artifact.id, artifact.size, artifact.sha256)

    async def _pieces(self, artifact_id: str) -> AsyncGenerator[bytes]:
        """Skips what a new connection repeats, since each starts at the first byte."""
        position = given = 0

        def connect() -> AsyncIterator[artifact_pb.ArtifactChunk]:
            nonlocal position
            position = 0
            return self._link.api.artifacts.read_artifact(artifact_pb.ReadArtifactRequest(id=artifact_id))

        feed = AsyncFeed(self._link, connect)
        try:
            while (chunk := await feed.receive_or_end()) is not None:
                start, position = position, position + len(chunk.data)
                if position > given:
                    yield chunk.data[given - start :]
                    given = position
                    feed.advanced()
        finally:
            await feed.close()
