"""From the base model to a fine-tuned network, a stage at a time."""

from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer
from transformers import AutoTokenizer

from tamiz.lab.pool import Pool
from tamiz.lab.progress import Report, stage
from tamiz.lab.recipe import Teacher
from tamiz.lab.teacher.english import graded
from tamiz.lab.teacher.fitting import fit_stage
from tamiz.lab.teacher.lessons import Lessons
from tamiz.lab.teacher.network import Network, pretrained
from tamiz.lab.teacher.vocabulary import Piece, respelled, tokenizer_of


def fine_tune(
    pool: Pool, settings: Teacher, work: Path, report: Report
) -> tuple[Network, list[Piece]]:
    """Each finished stage is saved in `work`, and a later run goes on from the last one there."""
    torch.manual_seed(0)
    base: Tokenizer = AutoTokenizer.from_pretrained(settings.base).backend_tokenizer
    pieces = respelled(base)
    network = Network(
        pretrained(settings.base, settings.layers),
        [piece.row for piece in pieces],
        len(pool.normaliser.classes),
        len(pool.outputs),
    )
    untuned = [weights.clone() for weights in network.pretrained_weights()]
    if settings.grader:
        pool = graded(pool, settings.grader, work / "grades.json")
    lessons, stages = Lessons(pool, tokenizer_of(pieces), settings), len(settings.stages)
    for number, own in enumerate(settings.stages):
        saved = work / f"stage-{number + 1}.safetensors"
        if saved.exists():
            load_model(network, saved)
            continue
        batches = lessons.batches(own.rows, np.random.default_rng(number))
        fit_stage(
            network, batches, own.rates, stage(report, number / stages, (number + 1) / stages)
        )
        save_model(network, str(unfinished := saved.with_suffix(".part")))
        unfinished.rename(saved)
    # Going part of the way back forgets single rows sooner than what they have in common.
    for tuned, original in zip(network.pretrained_weights(), untuned, strict=True):
        tuned.lerp_(original, 1 - settings.kept)
    return network.eval(), pieces
