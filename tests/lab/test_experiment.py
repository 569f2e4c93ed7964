from pathlib import Path

import pytest

from labelled import easy_rows
from tamiz import Detector
from tamiz.lab.experiment import trials
from tamiz.lab.experiment.phases import TITLES
from tamiz.lab.experiment.running import run_experiment, with_test_rows


def test_the_seven_phases_run_and_go_on_from_where_they_stopped(tagger, monkeypatch):
    corpora, fitted, said, compose = (
        {"easy": with_test_rows(easy_rows(260))},
        [],
        [],
        trials.compose,
    )

    def counted(name, recipe, material):
        if len(fitted) == 5 and "stopped" not in said:
            said.append("stopped")
            raise KeyboardInterrupt
        fitted.append((name, recipe.model_dump_json()))
        return compose(name, recipe, material)

    def run():
        run_experiment(corpora, Path("out"), "es", None, 1, said.append)
        return Path("out/report.md").read_text("utf-8")

    monkeypatch.setattr(trials, "compose", counted)
    with pytest.raises(KeyboardInterrupt):
        run()
    report, count = run(), len(fitted)
    assert len(set(fitted)) == count > 60
    assert run() == report
    assert len(fitted) == count

    assert all(f"## {phase}. {title}" in report for phase, title in TITLES.items())
    assert Path("out/learning-curves.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(Path("out/models").iterdir())) == 6
    assert Detector.load("out/models/tree-stack").score("hoy zopomo casa").flagged
