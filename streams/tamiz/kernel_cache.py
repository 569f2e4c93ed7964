"""Where numba keeps compiled kernels, and when they are stale."""

import os
import re
import stat
from functools import cache
from hashlib import sha256
from pathlib import Path
from tempfile import gettempdir

from numba.core import caching

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"\nfrom tamiz\.([\w.]+) import")


@cache
def _digest(file: Path) -> bytes:
    """Of a source file and of all of tamiz that it imports."""
    source = file.read_bytes()
    imported = (
        _PACKAGE / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(source)
    )
    return sha256(source + b"".join(_digest(path) for path in imported if path.exists())).digest()


class _Whole:
    """numba's own stamp would miss a change to a function or constant from another file."""

    _py_file: str

    def get_source_stamp(self) -> bytes:
        return _digest(Path(self._py_file))


class Named(_Whole, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class BesideTheSource(_Whole, caching.InTreeCacheLocator):  # type: ignore[misc]
    pass


class AtHome(_Whole, caching.UserWideCacheLocator):  # type: ignore[misc]
    pass


class Temporary(BesideTheSource):
    """For a service account with no home."""

    def get_cache_path(self) -> str:
        if os.name != "posix":
            raise PermissionError
        folder = Path(gettempdir()) / f"tamiz-kernels-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid != os.getuid() or status.st_mode & ~stat.S_ISGID != stat.S_IFDIR | 0o700:
            raise PermissionError  # Whoever can write the cache can run code.
        subpath: str = self.get_suitable_cache_subpath(self._py_file)
        return str(folder / subpath)


# The first that can be written is used.
LOCATORS = ",".join(
    f"{__name__}.{locator.__name__}" for locator in (Named, BesideTheSource, AtHome, Temporary)
)
