from harness import tamiz


def test_help_loads_no_library_that_is_slow_to_import():
    run = tamiz("--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert (run.returncode, "typer" in imported) == (0, True)
    assert not imported & {"confluent_kafka", "numba", "numpy", "pydantic", "rich", "sqlalchemy"}
