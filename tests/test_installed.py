import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {"streams/tamiz": "tamiz", "models": "tamiz_models", "lexicons": "tamiz_lexicons"}


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    from setuptools import build_meta

    junk = shutil.ignore_patterns("__pycache__")
    for name in SOURCES:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=junk)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{package}/{path.relative_to(tmp_path / name)}"
        for name, package in SOURCES.items()
        for path in (tmp_path / name).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(tmp_path / "dist" / build_meta.build_wheel("dist")) as wheel:
        assert expected <= set(wheel.namelist())


@pytest.mark.parametrize(("mode", "is_cached"), [(0o700, True), (0o777, False)])
def test_with_no_writable_home_kernels_are_cached_only_in_a_private_folder(
    tmp_path, mode, is_cached
):
    # A file where a folder should be stops even root from writing there.
    Path("__pycache__").touch()
    Path("one.py").write_text("from tamiz.compiled import kernel\nprint(kernel(lambda: 7)())")
    private = tmp_path / f"tamiz-kernels-{os.getuid()}"
    private.mkdir()
    private.chmod(mode)
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "__pycache__"))
    environment = os.environ | nowhere | {"TMPDIR": str(tmp_path), "NUMBA_CACHE_DIR": ""}
    run = subprocess.run([sys.executable, "one.py"], env=environment, capture_output=True)
    assert run.stdout.strip() == b"7", run.stderr
    assert any(private.rglob("*.nbc")) == is_cached


def test_a_kernel_is_compiled_again_when_something_that_it_imports_changes(tmp_path):
    shutil.copytree(ROOT / "streams/tamiz", "tamiz", ignore=shutil.ignore_patterns("__pycache__"))
    Path("tamiz/between.py").write_text("\nfrom tamiz.number import NUMBER")
    Path("one.py").write_text(
        "from tamiz.compiled import kernel\nfrom tamiz.between import NUMBER\n"
        "one = kernel(lambda: NUMBER)\nprint(one(), len(one.stats.cache_hits))"
    )
    said = []
    for number in (7, 7, 80):
        Path("tamiz/number.py").write_text(f"NUMBER = {number}")
        said.append(subprocess.check_output([sys.executable, "one.py"], text=True).strip())
    assert said == ["7 0", "7 1", "80 0"]
