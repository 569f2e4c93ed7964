"""Programs from conda-forge, fetched once into the user's cache, for the demo and the tests."""

import asyncio
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tamiz.errors import ServiceError

_SOLVE_S = 120


def fetched(name: str, package: str, say: Callable[[str], None]) -> Path:
    """The folder that holds the package and what it depends on."""
    cache = user_cache_path("tamiz", ensure_exists=True)
    prefix, downloads = cache / name, cache / f"{name}-downloads"
    with FileLock(cache / f"{name}.lock"):
        if not (complete := prefix / "tamiz-complete").exists():
            say(f"Fetching {name} from conda-forge into {cache} (some hundred MB, once)")
            try:
                asyncio.run(_fetch(package, prefix, downloads))
                complete.touch()
            except Exception as error:  # rattler's errors have no common base.
                cause = str(error).partition("\n")[0] or type(error).__name__
                raise ServiceError(f"fetching {name} failed: {cause}") from error
            shutil.rmtree(downloads, ignore_errors=True)
    return prefix


async def _fetch(package: str, prefix: Path, downloads: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    downloads.mkdir(parents=True, exist_ok=True)
    is_watched = sys.stderr.isatty()
    gateway = Gateway(cache_dir=downloads / "index", show_progress=is_watched)
    solving = solve(["conda-forge"], [package], gateway, virtual_packages=VirtualPackage.detect())
    packages = await asyncio.wait_for(solving, _SOLVE_S)
    await install(packages, prefix, downloads / "packages", show_progress=is_watched)
    if is_watched:
        print(file=sys.stderr)  # The last bar leaves its line open.
