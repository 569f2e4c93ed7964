import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from harness import INSULT
from tamiz import BundleError, Detector
from tamiz.detect.bundle import FORMAT, Bundle, Step
from tamiz.detect.detector import SHIPPED_MODELS


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED_MODELS / "fast", tmp_path / "model")


def edit_manifest(folder, **changes):
    path = folder / "bundle.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_saving_again_keeps_the_verdicts_and_in_one_format_the_checksum(folder, tmp_path):
    Bundle.load(folder).save(tmp_path / "copy")
    Bundle.load(tmp_path / "copy").save(tmp_path / "again")
    first, copy, again = (
        Detector.load(path).score(INSULT).to_dict()
        for path in (folder, tmp_path / "copy", tmp_path / "again")
    )
    assert copy == again == first | {"model": copy["model"]}


@pytest.mark.parametrize("name", ["bundle.json", "weights.safetensors", "lexicon.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: b"[]", lambda d: d[::-1]],
)
def test_a_damaged_file_is_refused_with_the_fix(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(BundleError, match=rf"damaged \({name}.*Copy the whole folder again"):
        Detector.load(folder)


@pytest.mark.parametrize("name", ["second_opinion.graph.onnx", "second_opinion.vocabulary.json"])
def test_a_second_opinion_that_is_damaged_or_does_not_load_is_refused(tmp_path, name):
    bundle = Bundle.load(SHIPPED_MODELS / "default")
    replace(bundle, files=bundle.files | {name: b"{}"}).save(tmp_path)
    with pytest.raises(BundleError, match="do not fit"):
        Detector.load(tmp_path)
    (tmp_path / name).write_bytes(b"")
    with pytest.raises(BundleError, match=rf"{name} does not match its checksum"):
        Detector.load(tmp_path)


def test_a_bundle_of_format_1_gives_the_verdicts_that_it_gave():
    folder = Path(__file__).with_name("format_1")
    expected = json.loads((folder / "verdicts.json").read_text("utf-8"))
    verdicts = Detector.load(folder).score_many(expected).to_dicts()
    assert verdicts == [verdict | {"topic_spans": []} for verdict in expected.values()]


def test_a_missing_file_or_an_edited_manifest_is_damage(folder):
    (folder / "weights.safetensors").unlink()
    with pytest.raises(BundleError, match=r"damaged.*weights\.safetensors"):
        Detector.load(folder)
    edit_manifest(folder, threshold=0.9)
    with pytest.raises(BundleError, match="does not match its checksum"):
        Detector.load(folder)


def test_a_newer_format_or_kind_of_step_asks_for_an_upgrade(folder, tmp_path):
    bundle = Bundle.load(folder)
    steps = [Step("next", "quantum"), *bundle.manifest.steps]
    replace(bundle, manifest=replace(bundle.manifest, steps=steps)).save(tmp_path / "newer")
    edit_manifest(folder, format=FORMAT + 1)
    for newer in (folder, tmp_path / "newer"):
        with pytest.raises(BundleError, match="Upgrade tamiz"):
            Detector.load(newer)


def test_weights_that_do_not_fit_their_featuriser_are_refused(folder):
    bundle = Bundle.load(folder)
    bundle.weights["score_chars.weights"] = bundle.weights["score_chars.weights"][:100]
    bundle.save(folder)
    with pytest.raises(BundleError, match="score_chars does not fit"):
        Detector.load(folder)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(BundleError, match="default, fast"):
        Detector.load("fats")
