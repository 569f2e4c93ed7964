"""Where the archive is kept: a local folder or HDFS, through fsspec."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import fsspec

from tamiz.errors import SettingsError
from tamiz.settings import Archive

DEFAULT_URL = "archive"

_WRITING = "_writing"  # Readers of Parquet folders pass over names that start so.
_ABANDONED_AFTER_S = 3_600
_OWNER_AND_GROUP = 0o750
# By default it tries for three minutes, in which nothing could say what is wrong.
_QUICK_TO_GIVE_UP = {
    "dfs.client.failover.max.attempts": "4",
    "dfs.client.failover.sleep.max.millis": "500",
}
_SCHEME = re.compile(r"([^/:]{2,}):")
_HADOOP_FRAMES = re.compile(r"(\\n|\n).*", re.DOTALL)


class Folders:
    """Paths are relative to the archive's root. Every failure is an OSError."""

    def __init__(self, url: str, options: dict[str, Any]) -> None:
        with self._failing_plainly():
            self._files, self._root = fsspec.url_to_fs(url, skip_instance_cache=True, **options)

    def names_in(self, folder: str) -> list[str]:
        with suppress(FileNotFoundError), self._failing_plainly():
            paths = self._files.ls(self._at(folder), detail=False)
            return sorted(path.rpartition("/")[2] for path in paths)
        return []

    @contextmanager
    def reading(self, path: str) -> Iterator[IO[bytes]]:
        with self._failing_plainly(), self._files.open(self._at(path), "rb") as file:
            yield file

    def publish(self, path: str, content: bytes, *, replacing: bool = False) -> bool:
        """The file appears whole, or not at all. False if one of that name is in its way."""
        draft, target = self._at(f"{_WRITING}/{uuid4().hex}.part"), self._at(path)
        with self._failing_plainly():
            for folder in (self._root, draft.rpartition("/")[0], target.rpartition("/")[0]):
                self._make(folder)
            try:
                self._write(draft, content)
                self._name(draft, target, replacing)
            except FileExistsError:
                return False
            finally:
                with suppress(OSError, RuntimeError):
                    self._files.rm_file(draft)
        return True

    def remove(self, path: str) -> None:
        with self._failing_plainly():
            self._files.rm_file(self._at(path))

    def sweep(self) -> None:
        """Remove the drafts of processes that were killed."""
        with suppress(OSError), self._failing_plainly():
            for name in self.names_in(_WRITING):
                draft = self._at(f"{_WRITING}/{name}")
                if time.time() - self._files.modified(draft).timestamp() > _ABANDONED_AFTER_S:
                    self._files.rm_file(draft)

    def try_out(self) -> None:
        """Write a file, and remove it."""
        self.publish(trial := f"{_WRITING}/{uuid4().hex}.trial", b"tamiz")
        self.remove(trial)

    def _at(self, path: str) -> str:
        return f"{self._root.rstrip('/')}/{path}"

    @contextmanager
    def _failing_plainly(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # as hdfs-native reports most
            raise OSError(_HADOOP_FRAMES.sub("", str(error))) from error

    def _make(self, folder: str) -> None:
        raise NotImplementedError

    def _write(self, path: str, content: bytes) -> None:
        raise NotImplementedError

    def _name(self, draft: str, target: str, replacing: bool) -> None:
        """Durably. Raises FileExistsError rather than replace a file unasked."""
        raise NotImplementedError


class _Local(Folders):
    def _make(self, folder: str) -> None:
        if not (path := Path(folder)).is_dir():
            self._make(str(path.parent))
            path.mkdir(_OWNER_AND_GROUP, exist_ok=True)
            _sync(path.parent)

    def _write(self, path: str, content: bytes) -> None:
        Path(path).write_bytes(content)
        _sync(Path(path))

    def _name(self, draft: str, target: str, replacing: bool) -> None:
        (os.replace if replacing else os.link)(draft, target)
        _sync(Path(target).parent)


class _Hdfs(Folders):
    def _make(self, folder: str) -> None:
        self._files.mkdir(folder, permission=_OWNER_AND_GROUP)

    def _write(self, path: str, content: bytes) -> None:
        with self._files.open(path, "wb") as file:
            file.write(content)

    def _name(self, draft: str, target: str, replacing: bool) -> None:
        self._files.mv(draft, target, overwrite=replacing)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_folders(settings: Archive) -> Folders:
    url = settings.url or DEFAULT_URL
    # «namenode:8020/tamiz» is a mistake, and no folder. A scheme of one letter is a drive.
    found = _SCHEME.match(url)
    scheme = found[1] if found else "file"
    try:
        if scheme == "file" and "::" not in url:
            return _Local(url, {})
        if url.startswith(("hdfs://", "viewfs://")):
            from hdfs_native.fsspec import HdfsFileSystem

            fsspec.register_implementation("hdfs", HdfsFileSystem, clobber=True)  # over pyarrow's
            options = {
                name: str(value).lower() if isinstance(value, bool) else str(value)
                for name, value in settings.hdfs.items()
            }
            return _Hdfs(url, _QUICK_TO_GIVE_UP | options)
    except (OSError, ValueError) as error:
        raise SettingsError(f"Wrong setting archive.url: {error}.") from error
    raise SettingsError(
        "Wrong setting archive.url: give a local folder or hdfs://HOST:PORT/FOLDER. Other stores "
        "cannot refuse to replace a file, which keeping each record once depends on."
    )


def trouble(error: OSError) -> str:
    cause = error.strerror or str(error)
    return f"the archive cannot be used ({cause}); check archive.url, its free space and its owner"
