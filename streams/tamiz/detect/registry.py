"""The models that have been promoted, and the one that services are to use."""

import json
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tamiz.detect.bundle import MANIFEST_FILE, Bundle
from tamiz.detect.detector import Detector, shipped_models
from tamiz.errors import BundleError, FileError
from tamiz.settings import Settings
from tamiz.telemetry.logs import log, warn_now_and_then

_FORMAT = 1
_HISTORY_FILE = "promoted.json"
_UNTIL_ONE_IS_PROMOTED = "default"
_LOOK_EVERY_S = 1
_COPIED = (".safetensors", ".md")


class Registry:
    """A folder of copies, so that training again into the same place changes nothing that runs."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder).absolute()

    def history(self) -> list[str]:
        """What `--model` takes for each promotion that stands, the latest last."""
        path = self.folder / _HISTORY_FILE
        try:
            saved = json.loads(path.read_bytes())
            if saved["format"] > _FORMAT:
                raise BundleError(f"{path} was written by a newer tamiz. Upgrade this one.")
            names = [_UNTIL_ONE_IS_PROMOTED, *saved["promoted"]]
            return [name if name in shipped_models() else str(self.folder / name) for name in names]
        except FileNotFoundError:
            return [_UNTIL_ONE_IS_PROMOTED]
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise BundleError(
                f"Cannot read {path} ({error}). Restore it, or remove it and promote again."
            ) from error

    def bundles(self) -> list[str]:
        copies = sorted(self.folder.glob(f"[!.]*/{MANIFEST_FILE}"), key=lambda p: p.stat().st_mtime)
        return [*shipped_models(), *(str(path.parent) for path in copies)]

    def promote(self, model: str) -> None:
        with self._changing() as promoted:
            name = model if model in shipped_models() else self._copied(Path(model))
            if name != (promoted or [_UNTIL_ONE_IS_PROMOTED])[-1]:
                promoted.append(name)

    def roll_back(self) -> None:
        if len(history := self.history()) < 2:
            raise BundleError(
                f"Nothing has been promoted in {self.folder}, so there is no way back."
            )
        Detector.load(history[-2])  # or every service would stop at its next start
        with self._changing() as promoted:
            del promoted[-1:]

    @contextmanager
    def _changing(self) -> Iterator[list[str]]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / ".lock"):
                yield (promoted := [Path(model).name for model in self.history()[1:]])
                draft = self.folder / f".{_HISTORY_FILE}"
                draft.write_text(json.dumps({"format": _FORMAT, "promoted": promoted}) + "\n")
                draft.replace(self.folder / _HISTORY_FILE)
        except OSError as error:
            raise FileError(
                f"Cannot write in {self.folder}: {error.strerror}. Change folder under [models]."
            ) from error

    def _copied(self, source: Path) -> str:
        bundle = Bundle.load(source)
        name = f"{Path(bundle.manifest.name).name.lstrip('.')}@{bundle.checksum[:6]}"
        if source.resolve() != (target := self.folder / name).resolve():
            shutil.rmtree(draft := self.folder / f".{name}", ignore_errors=True)
            draft.mkdir()
            # As they are, since saving would give an older format's bundle another checksum.
            for path in source.iterdir():
                if path.name in (MANIFEST_FILE, *bundle.files) or path.suffix in _COPIED:
                    shutil.copyfile(path, draft / path.name)
            shutil.rmtree(target, ignore_errors=True)
            draft.rename(target)
        return name


def served_model(settings: Settings) -> str:
    return settings.worker.model or Registry(settings.models.folder).history()[-1]


class Served:
    """The model that the settings call for, which a promotion changes."""

    def __init__(self, settings: Settings, threads: int | None) -> None:
        self._settings, self._threads, self._name = settings, threads, served_model(settings)
        self.detector, self._due_at = Detector.load(self._name, threads), 0.0

    def refresh(self) -> None:
        """One that cannot be loaded stops nothing: the one in hand goes on."""
        if time.monotonic() < self._due_at:
            return
        try:
            if (name := served_model(self._settings)) != self._name:
                (detector := Detector.load(name, self._threads)).warm_up()
                self.detector, self._name = detector, name
                log.info("Scoring with %s", detector.model)
        except BundleError as error:
            warn_now_and_then(f"Still scoring with {self.detector.model}. {error}")
        self._due_at = time.monotonic() + _LOOK_EVERY_S
