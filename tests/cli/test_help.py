import os
import sys
from pathlib import Path

from harness import tamiz


def test_help_loads_no_library_that_is_slow_to_import():
    run = tamiz("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert (run.returncode, "typer" in imported) == (0, True)
    assert not imported & {"confluent_kafka", "numba", "numpy", "pydantic", "rich", "sqlalchemy"}


def test_a_library_that_was_left_out_is_named_with_no_traceback():
    Path("sitecustomize.py").write_text("import sys; sys.modules['numpy'] = None")
    run = tamiz("check", "hola", PYTHONPATH=os.pathsep.join([".", *sys.path]))
    assert (run.returncode, run.stderr.count("\n"), "library numpy" in run.stderr) == (1, 1, True)
