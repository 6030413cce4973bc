"""What a tenant keeps beyond the life of a sandbox: inputs, snapshots and volumes."""

from collections.abc import AsyncIterator

from .._gen.glovebox.v1 import input_pb, snapshot_pb, volume_pb
from .._options import idempotency_header
from .._sources import Content, as_bytes
from .link import AsyncLink


class AsyncInputs:
    """Files that a sandbox can be given as `Input(input_id=...)`. No call returns their content."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def create(self, name: str, data: Content, *, label: str = "", redact: bool = False) -> input_pb.StoredInput:
        request = input_pb.CreateInputRequest(name=name, content=as_bytes(data), label=label, redact=redact)
        return await self._link.create(self._link.api.inputs.create_input, request, idempotency_header(None))

    async def delete(self, input_id: str) -> None:
        await self._link.once(self._link.api.inputs.delete_input, input_pb.DeleteInputRequest(id=input_id))

    def list(self) -> AsyncIterator[input_pb.StoredInput]:
        return self._link.pages(self._link.api.inputs.list_inputs, input_pb.ListInputsRequest())


class AsyncSnapshots:
    """The states that `snapshot` has stored."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def get(self, snapshot_id: str) -> snapshot_pb.Snapshot:
        request = snapshot_pb.GetSnapshotRequest(id=snapshot_id)
        return await self._link.repeat(self._link.api.snapshots.get_snapshot, request)

    async def delete(self, snapshot_id: str) -> None:
        """Sandboxes that were made from it go on."""
        request = snapshot_pb.DeleteSnapshotRequest(id=snapshot_id)
        await self._link.once(self._link.api.snapshots.delete_snapshot, request)

    def list(self, *, sandbox_id: str = "") -> AsyncIterator[snapshot_pb.Snapshot]:
        request = snapshot_pb.ListSnapshotsRequest(sandbox_id=sandbox_id)
        return self._link.pages(self._link.api.snapshots.list_snapshots, request)


class AsyncVolumes:
    """Named folders that a sandbox with `volumes=[NAME]` finds at /volumes/NAME."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def create(self, name: str, *, size_mib: int = 0) -> volume_pb.Volume:
        """Makes an empty volume, of 1024 MiB unless told."""
        request = volume_pb.CreateVolumeRequest(name=name, size_mib=size_mib)
        return await self._link.create(self._link.api.volumes.create_volume, request, idempotency_header(None))

    async def get(self, name: str) -> volume_pb.Volume:
        return await self._link.repeat(self._link.api.volumes.get_volume, volume_pb.GetVolumeRequest(name=name))

    async def save(self, name: str) -> volume_pb.Volume:
        """Stores what the sandbox that writes to it has there now. That sandbox's end does so too."""
        return await self._link.repeat(self._link.api.volumes.save_volume, volume_pb.SaveVolumeRequest(name=name))

    async def delete(self, name: str) -> None:
        await self._link.once(self._link.api.volumes.delete_volume, volume_pb.DeleteVolumeRequest(name=name))

    def list(self) -> AsyncIterator[volume_pb.Volume]:
        return self._link.pages(self._link.api.volumes.list_volumes, volume_pb.ListVolumesRequest())
