from harness import stop
from labelled import TELLING, easy_rows
from tamiz import Detector
from tamiz.lab.composed.fitting import compose
from tamiz.lab.composed.material import Shelf
from tamiz.lab.recipe_files import load_recipe


def test_the_worker_serves_a_recipes_model(kafka, normaliser, tmp_path):
    recipe = load_recipe("urrutia/regression")
    material = Shelf({"easy": easy_rows()}, normaliser).material(recipe)
    compose("ours", recipe, material)[0].save(folder := tmp_path / "ours")
    text = f"hoy {TELLING['insult']} en clase"
    kafka.send({"id": "m1", "text": "hoy bien en clase"}, {"id": "m2", "text": text})
    worker = kafka.start("worker", "--model", str(folder))
    [flag] = kafka.values(kafka.topics.flags, 1)
    verdict = Detector.load(folder).score(text)
    assert (flag["id"], flag["score"], flag["model"]) == ("m2", verdict.score, verdict.model)
    stop(worker)
