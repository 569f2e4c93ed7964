"""`tamiz corpora`: the public files, by pinned address and checksum."""

from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx
from platformdirs import user_cache_path

from tamiz.detect.detector import SHIPPED_MODELS
from tamiz.errors import CorpusError, suggest
from tamiz.lab.corpora import CORPORA, ONLY_FOR_THE_SCORECARD
from tamiz.lab.corpus_readers import tsv_rows
from tamiz.lab.progress import Report

GITHUB = "https://raw.githubusercontent.com"

_ANSWER_S = 60


class PublicFile(NamedTuple):
    name: str
    address: str  # after the host
    sha256: str
    size: int

    def is_in(self, root: Path) -> bool:
        try:
            with (root / self.name).open("rb") as file:
                return file_digest(file, "sha256").hexdigest() == self.sha256
        except OSError:
            return False


class PublicSet(NamedTuple):
    """One folder of files, which may hold several corpora."""

    name: str
    corpora: list[str]
    credit: str
    licence: str
    files: list[PublicFile]


def default_folder() -> Path:
    return user_cache_path("tamiz") / "corpora"


def public_sets() -> dict[str, PublicSet]:
    sets = {name: PublicSet(name, [], *about, []) for name, about in ONLY_FOR_THE_SCORECARD.items()}
    for name, corpus in CORPORA.items():
        if corpus.folder:
            new = PublicSet(corpus.folder, [], corpus.credit, corpus.licence, [])
            sets.setdefault(corpus.folder, new).corpora.append(name)
    for row in tsv_rows(SHIPPED_MODELS / "corpora.tsv"):
        address = quote(f"/{row['github_repository']}/{row['commit']}/{row['path']}")
        file = PublicFile(row["file"], address, row["sha256"], int(row["bytes"]))
        sets[file.name.partition("/")[0]].files.append(file)
    return dict(sorted(sets.items()))


def set_named(name: str) -> PublicSet:
    """By its own name, or that of a corpus in it."""
    sets = public_sets()
    by_name = sets | {corpus: found for found in sets.values() for corpus in found.corpora}
    if name not in by_name:
        raise CorpusError(f"There is no public corpus {name!r}. {suggest(name, by_name)}")
    return by_name[name]


def download(file: PublicFile, root: Path, mirror: str, report: Report) -> None:
    """It gets its name only once it is whole and is the very file that was pinned."""
    url, target = mirror.rstrip("/") + file.address, root / file.name
    draft, digest = target.with_name(f".{target.name}.part"), sha256()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with (
            httpx.stream("GET", url, timeout=_ANSWER_S, follow_redirects=True) as answer,
            draft.open("wb") as out,
        ):
            for part in answer.raise_for_status().iter_bytes():
                digest.update(part)
                out.write(part)
                if out.tell() > file.size:
                    break
                report(out.tell() / file.size)
        if digest.hexdigest() != file.sha256:
            raise CorpusError(f"{url} is not the file that was pinned, so it was not kept.")
        draft.replace(target)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise CorpusError(
            f"Cannot download {file.name} ({cause}). Try again or name a --mirror; "
            f"or save {url} as {target} yourself."
        ) from error
    except OSError as error:
        raise CorpusError(f"Cannot write {target}: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
