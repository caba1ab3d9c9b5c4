"""Files that are written once and never changed, in a folder or at any fsspec URL."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fsspec

from edgelife.errors import OutageError, UserError


class WriteOnceFiles:
    """Every method may block, and raises OutageError while the store is away or refuses."""

    def __init__(self, location: str) -> None:
        self.location = re.sub(r"(?<=://)[^/]*@", "", location)
        """For messages, so without any user and password."""
        try:
            # Another computer may add a file at any time, so no listing can be kept.
            if "://" in location:
                self._files, self._root = fsspec.url_to_fs(location, use_listings_cache=False)
            else:
                self._files, self._root = fsspec.filesystem("file"), str(Path(location).absolute())
        except (ImportError, ValueError) as error:
            raise UserError(f"cannot open {self.location}: {error}") from error

    def names(self, folder: str) -> list[str]:
        with self._reaching():
            try:
                paths = self._files.ls(f"{self._root}/{folder}".rstrip("/"), detail=False)
            except FileNotFoundError:
                return []
        return [path.rstrip("/").rpartition("/")[2] for path in paths]

    def read(self, name: str) -> bytes | None:
        with self._reaching():
            try:
                return bytes(self._files.cat_file(f"{self._root}/{name}"))
            except FileNotFoundError:
                return None

    def create(self, name: str, data: bytes) -> bool:
        """The file appears whole or not at all. False, changing nothing, if another is there."""
        path = f"{self._root}/{name}"
        if "local" in self._files.protocol:
            with self._reaching():
                return _link_whole(Path(path), data)
        try:
            with self._reaching():
                self._files.pipe_file(path, data, mode="create")
        except OutageError:
            # Stores say "it is there" in unlike ways, and a write whose reply was lost is tried
            # again and then refused. What the store holds now settles both.
            if (stored := self.read(name)) is None:
                raise
            return stored == data
        return True

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Each store's client has exceptions of its own.
            raise OutageError(f"cannot use {self.location}: {error}") from error


def _link_whole(path: Path, data: bytes) -> bool:
    """Unlike a rename, a link fails if its name is taken."""
    draft = path.with_name(f".draft-{secrets.token_hex(8)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except FileExistsError as error:
        raise NotADirectoryError(f"{path.parent} is not a folder") from error
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        path.hardlink_to(draft)
    except FileExistsError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True
