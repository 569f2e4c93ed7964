from configparser import ConfigParser
from pathlib import Path

from manual_pages import shell_commands
from tamiz.ops.supervisor import GRACE_S

UNITS = Path(__file__).parents[2] / "deploy" / "systemd"


def test_a_service_may_finish_its_batch_and_write_where_it_must():
    unit = ConfigParser(interpolation=None)
    unit.read(UNITS / "tamiz@.service")
    service = unit["Service"]
    assert service["User"] == "tamiz"
    assert (service["KillMode"], int(service["TimeoutStopSec"]) > GRACE_S) == ("mixed", True)
    assert service["WorkingDirectory"] == f"/var/lib/{service['StateDirectory']}"
    assert service["Environment"] == f"NUMBA_CACHE_DIR=/var/cache/{service['CacheDirectory']}"
    assert (UNITS / unit["Install"]["WantedBy"]).exists()
    program = service["ExecStart"].split()[0]
    assert [program, "init"] in [words[:2] for _, words in shell_commands()]
