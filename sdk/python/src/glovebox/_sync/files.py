# Generated from _async/files.py by sdk/python/generate.py. DO NOT EDIT.
"""A sandbox's files."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Generator, Iterator
from typing import Any

from .. import _blocking as system
from .._errors import AbortedError, FailedPreconditionError, NotFoundError, UnavailableError
from .._gen.glovebox.v1 import file_pb
from .._gen.glovebox.v1.file_pb import FileEvent, FileInfo
from .._options import LocalPath
from .._pack import Copied, Skipped, pack
from .._unpack import unpack
from . import transfer
from .feed import Feed, Watch
from .link import Link


class Files:
    """Works with the rights that a command has. A relative path starts at /workspace."""

    def __init__(self, link: Link, sandbox_id: str, user: str) -> None:
        self._link, self._sandbox_id, self._user = link, sandbox_id, user

    def read(self, path: str, *, max_bytes: int | None = None) -> bytes:
        return transfer.collect(transfer.bounded(self.stream(path), max_bytes))

    def read_text(
        self, path: str, encoding: str = "utf-8", errors: str = "strict", *, max_bytes: int | None = None
    ) -> str:
        return (self.read(path, max_bytes=max_bytes)).decode(encoding, errors)

    def stream(self, path: str) -> Generator[bytes]:
        """Yields a file's bytes. After a lost connection it goes on where it stopped, or fails if the file changed."""
        _, pieces = self._open(path)
        with contextlib.closing(pieces):
            for piece in pieces:
                yield piece

    def write(self, path: str, data: system.Source, *, mode: int = 0) -> FileInfo:
        """Replaces a file, making its parents. If anything fails, the file stays as it was.

        Without `mode` the file keeps its permission bits, and a new one gets 0o644.
        """
        first = {"header": file_pb.UploadHeader(**self._at(path), mode=mode)}
        call = self._link.api.files.write_file
        return transfer.send_again(
            self._link, data, lambda: transfer.send(call, file_pb.WriteFileRequest, first, data), repeatable=True
        )

    def stat(self, path: str) -> FileInfo:
        """Describes a path, without following a final link."""
        return self._link.repeat(self._link.api.files.stat_file, file_pb.StatFileRequest(**self._at(path)))

    def exists(self, path: str) -> bool:
        try:
            self.stat(path)
        except (NotFoundError, FailedPreconditionError):  # The second is for a path below a file.
            self.stat("/")  # Either may be about the sandbox itself.
            return False
        return True

    def make_folder(self, path: str) -> FileInfo:
        """Makes a folder and its parents."""
        return self._link.repeat(self._link.api.files.make_folder, file_pb.MakeFolderRequest(**self._at(path)))

    def move(self, path: str, destination: str) -> FileInfo:
        request = file_pb.MoveFileRequest(**self._at(path), destination=os.fspath(destination))
        return self._link.once(self._link.api.files.move_file, request)

    def remove(self, path: str, *, recursive: bool = False) -> None:
        request = file_pb.RemoveFileRequest(**self._at(path), recursive=recursive)
        self._link.once(self._link.api.files.remove_file, request)

    @system.opening
    def watch(self, path: str, *, recursive: bool = False) -> Watch[FileEvent]:
        """Returns once changes are being seen. They are not stored, so a lost connection is an error."""
        request = file_pb.WatchFilesRequest(**self._at(path), recursive=recursive)

        def connect() -> Iterator[FileEvent]:
            if not feed.resumable:
                raise UnavailableError(f"the watch of {path} was interrupted, and may have missed changes")
            return self._link.api.files.watch_files(request)

        feed: Feed[FileEvent] = Feed(self._link, connect)
        feed.receive()
        feed.resumable = False
        return Watch(feed.receive, feed.close)

    def upload(self, local: LocalPath, path: str) -> FileInfo:
        """Copies a local file, with its permission bits."""
        with open(local, "rb") as file:
            mode = os.fstat(file.fileno()).st_mode
            return self.write(path, file, mode=mode & 0o777 if stat.S_ISREG(mode) else 0)

    def download(self, path: str, local: LocalPath, *, max_bytes: int | None = None) -> FileInfo:
        """Copies a file to `local`, which then holds either what it held before or the whole file."""
        info, pieces = self._open(path)
        transfer.save(transfer.bounded(pieces, max_bytes), local, info.mode)
        return info

    def upload_folder(self, local: LocalPath, path: str) -> Copied:
        """Copies a local folder's contents into a folder. Links stay links; sockets, pipes and devices are skipped."""
        first = {"header": file_pb.UploadHeader(**self._at(path))}

        def upload() -> Copied:
            skipped: list[Skipped] = []
            archive = pack(os.fspath(local), skipped)
            info = transfer.send(self._link.api.files.write_folder, file_pb.WriteFolderRequest, first, archive)
            return Copied(info, skipped)

        return self._link.attempt(upload)

    def download_folder(self, path: str, local: LocalPath, *, max_bytes: int | None = None) -> Copied:
        """Copies a folder's contents into `local`, making it if need be. `max_bytes` bounds their tar archive.

        Whatever the sandbox sends, nothing is written outside `local`, and no link that is made leads out of it.
        """
        request = file_pb.ReadFolderRequest(**self._at(path))
        feed = Feed(self._link, lambda: self._link.api.files.read_folder(request))
        first = feed.receive()
        feed.resumable = False  # Two archives of one folder may differ.

        def pieces() -> Generator[bytes]:
            yield first.data
            while (chunk := feed.receive_or_end()) is not None:
                yield chunk.data

        try:
            os.makedirs(local, exist_ok=True)
            with tempfile.TemporaryFile(dir=local) as archive:
                transfer.copy(transfer.bounded(pieces(), max_bytes), archive)
                skipped = system.offload(lambda: unpack(archive, os.fspath(local)))
        finally:
            feed.close()
        return Copied(first.info or FileInfo(), skipped)

    def list(self, path: str = ".") -> Iterator[FileInfo]:
        """Yields a folder's entries by name."""
        return self._link.pages(self._link.api.files.list_files, file_pb.ListFilesRequest(**self._at(path)))

    def _at(self, path: str) -> dict[str, Any]:
        return {"sandbox_id": self._sandbox_id, "user": self._user, "path": os.fspath(path)}

    def _open(self, path: str) -> tuple[FileInfo, Generator[bytes]]:
        request = file_pb.ReadFileRequest(**self._at(path))
        feed = Feed(self._link, lambda: self._link.api.files.read_file(request))
        first = feed.receive()

        def pieces() -> Generator[bytes]:
            chunk: file_pb.FileChunk | None = first
            try:
                while chunk is not None:
                    if chunk.info is not None and chunk.info != first.info:
                        raise AbortedError(f"{path} changed while the connection was down; read it again")
                    if chunk.data:
                        request.offset += len(chunk.data)
                        feed.advanced()
                        yield chunk.data
                    chunk = feed.receive_or_end()
            finally:
                feed.close()

        return first.info or FileInfo(), pieces()
