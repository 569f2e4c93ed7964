from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from harness import printed
from tamiz.errors import CorpusError
from tamiz.lab.downloads import PublicFile, download, public_sets


@pytest.fixture
def mirror(tmp_path):
    (served := tmp_path / "served").mkdir()
    (served / "a b#1.tsv").write_bytes(b"rows")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)
    ) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_only_the_pinned_file_is_kept(mirror):
    file, root = (
        PublicFile("set/a.tsv", "/a%20b%231.tsv", sha256(b"rows").hexdigest(), 4),
        Path("corpora"),
    )
    for wrong, reason in (
        (file._replace(sha256="0"), "not the file"),
        (file._replace(address="/gone"), "404"),
    ):
        with pytest.raises(CorpusError, match=reason):
            download(wrong, root, mirror, print)
        assert list(Path("corpora/set").iterdir()) == []
    download(file, root, mirror, print)
    assert file.is_in(root)


def test_every_set_has_files_a_credit_and_a_licence(mirror):
    assert all(all(found[2:]) for found in public_sets().values())
    assert "CC BY-NC 4.0" in printed("corpora", "--corpora", "here")
    assert not Path("here").exists()
    for name, message in ("offendez", "Did you mean 'offendes'"), ("hateval-es", "404.*yourself"):
        with pytest.raises(CorpusError, match=message):
            printed("corpora", name, "--corpora", "here", "--mirror", mirror)
