"""The interfaces that are a process from start to end."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from interfaces.loads import Cost, peak_of
from measuring import CORES
from streaming import backlog
from tamiz.tables.writing import is_flat, packed, write_file

_ONE_OFF = str(Path(__file__).with_name("one_off.py"))


def _cost(*arguments: object) -> Cost:
    command = ["taskset", "-c", str(CORES[-1]), sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        peak = 0.0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, peak_of(process.pid))
            time.sleep(0.02)
        if ended[1]:
            raise RuntimeError(process.stderr.read().decode())
    return Cost(ended[2].ru_utime + ended[2].ru_stime, peak)


def _written(folder: str, suffix: str, texts: list[str]) -> Path:
    path = Path(folder, f"messages.{suffix}")
    if suffix == "txt":
        path.write_text("".join(" ".join(text.splitlines()) + "\n" for text in texts), "utf-8")
    else:
        rows = [{"text": text, "label": int(at % 3 == 0)} for at, text in enumerate(texts)]
        write_file(path, [packed(rows, is_flat(path))])
    return path


def one_off(what: str, model: str, texts: list[str]) -> Cost:
    with TemporaryDirectory() as folder:
        return _cost(_ONE_OFF, what, _written(folder, "jsonl", texts), model)


def check(model: str, texts: list[str]) -> Cost:
    return _cost("-m", "tamiz", "check", "--model", model, texts[0])


def score(suffix: str, model: str, texts: list[str]) -> Cost:
    with TemporaryDirectory() as folder:
        return _cost("-m", "tamiz", "score", "--model", model, _written(folder, suffix, texts))


def train(model: str, texts: list[str]) -> Cost:
    with TemporaryDirectory() as folder:
        options = "--model", model, "--output", Path(folder, "model")
        return _cost("-m", "tamiz", "train", _written(folder, "jsonl", texts), *options)


def replay(model: str, texts: list[str]) -> Cost:
    with backlog(texts) as ready:
        options = "--bootstrap-servers", ready.broker.address, "--since", "1d", "--json"
        return _cost("-m", "tamiz", "replay", "--model", model, *options)
