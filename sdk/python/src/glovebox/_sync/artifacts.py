# Generated from _async/artifacts.py by sdk/python/generate.py. DO NOT EDIT.
"""What sandboxes have staged."""

from collections.abc import Generator, Iterator
from typing import Literal

from .._gen.glovebox.v1 import artifact_pb
from .._gen.glovebox.v1.artifact_pb import Artifact
from .._options import LocalPath
from . import transfer
from .feed import Feed
from .link import Link


class Artifacts:
    """A sandbox chose an artifact's `path`, so never use that as a local one."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def get(self, artifact_id: str) -> Artifact:
        request = artifact_pb.GetArtifactRequest(id=artifact_id)
        return self._link.repeat(self._link.api.artifacts.get_artifact, request)

    def read(self, artifact_id: str) -> bytes:
        """Returns its bytes, checked against its size and hash."""
        return transfer.collect(self._content(self.get(artifact_id)))

    def download(self, artifact_id: str, local: LocalPath) -> Artifact:
        """Is `read` into `local`, which then holds either what it held before or the whole artifact."""
        artifact = self.get(artifact_id)
        transfer.save(self._content(artifact), local, 0o666)
        return artifact

    def promote(self, artifact_id: str, *, sha256: str = "") -> Artifact:
        """Asks the gate to publish it. If it comes back still `staged`, `approval_id` names what it waits for."""
        request = artifact_pb.PromoteArtifactRequest(id=artifact_id, sha256=sha256)
        return self._link.once(self._link.api.artifacts.promote_artifact, request)

    def reject(self, artifact_id: str) -> Artifact:
        """Deletes a staged artifact's bytes."""
        request = artifact_pb.RejectArtifactRequest(id=artifact_id)
        return self._link.once(self._link.api.artifacts.reject_artifact, request)

    def list(
        self,
        *,
        state: Literal["staged", "promoted", "rejected", "expired"] | None = None,
        task_id: str = "",
        run_id: str = "",
    ) -> Iterator[Artifact]:
        """Yields artifacts, newest first."""
        request = artifact_pb.ListArtifactsRequest(state=state or "", task_id=task_id, run_id=run_id)
        return self._link.pages(self._link.api.artifacts.list_artifacts, request)

    def _content(self, artifact: Artifact) -> Generator[bytes]:
        return transfer.verified(self._pieces(artifact.id), artifact.id, artifact.size, artifact.sha256)

    def _pieces(self, artifact_id: str) -> Generator[bytes]:
        """Skips what a new connection repeats, since each starts at the first byte."""
        position = given = 0

        def connect() -> Iterator[artifact_pb.ArtifactChunk]:
            nonlocal position
            position = 0
            return self._link.api.artifacts.read_artifact(artifact_pb.ReadArtifactRequest(id=artifact_id))

        feed = Feed(self._link, connect)
        try:
            while (chunk := feed.receive_or_end()) is not None:
                start, position = position, position + len(chunk.data)
                if position > given:
                    yield chunk.data[given - start :]
                    given = position
                    feed.advanced()
        finally:
            feed.close()
