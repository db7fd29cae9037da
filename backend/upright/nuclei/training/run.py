"""Train a nuclei model from labelled folders into a model folder."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from upright.errors import InputError
from upright.nuclei.model import COMPACT, NucleiModel, Rules
from upright.nuclei.model_folders import DATA_SETS, DataSet, read_model, weights_file, write_settings
from upright.nuclei.networks.compact import CompactNetwork
from upright.nuclei.networks.loading import build_network, load_network, save_weights
from upright.nuclei.training.chance import Chance
from upright.nuclei.training.crops import CropSource
from upright.nuclei.training.fitting import Recipe, fit, lesson
from upright.nuclei.training.imagenet import load_encoder
from upright.nuclei.training.labelled import BROAD_CLASSES, LabelledImage, broad_class, hold_out
from upright.nuclei.training.losses import Balance
from upright.nuclei.training.rounding import fit_to_eight_bits
from upright.nuclei.training.teacher import Teacher
from upright.nuclei.training.thresholds import Validation, balance_classes
from upright.runtime.eight_bits import Ranges
from upright.runtime.engine import torch_device

_BROAD = DataSet("", 0.5, BROAD_CLASSES, (10,) * 4, (5000,) * 4, 32, "")
_TEACHERS_SHARE = 0.25  # Of the steps and of the time.
_CALIBRATION_BATCHES = 8


@dataclass(frozen=True)
class Plan:
    """None stands for the network's own default."""

    architecture: str = COMPACT
    steps: int = 30_000
    minutes: float = math.inf
    batch_size: int = 32
    learning_rate: float | None = None
    shape_share: float | None = None
    held_out: float = 0.15
    seed: int = 0
    start_from: Path | None = None
    encoder_weights: Path | None = None
    teacher_weights: Path | None = None


def train(images: list[LabelledImage], out: Path, plan: Plan, report: Callable[[str], None]) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is there already; name a new or empty folder")
    if plan.encoder_weights and (plan.start_from or plan.architecture == COMPACT):
        raise InputError("--encoder is for a new ConvNeXt; give --network, and no --start-from")
    torch.manual_seed(plan.seed)
    if plan.start_from:
        model = _continued_model(read_model(plan.start_from), images)
        network = load_network(model.architecture, len(model.classes), model.weights[0])
    else:
        model = _new_model(plan.architecture, images)
        network = build_network(model.architecture, len(model.classes))
    if not plan.steps and (plan.teacher_weights or not plan.start_from or model.architecture != COMPACT):
        raise InputError(
            "--steps 0 only fits a trained compact model to eight bits; give --start-from, and no --teacher"
        )
    if plan.encoder_weights:
        load_encoder(network.get_submodule("encoder.model"), plan.encoder_weights, model.architecture)
    teacher = Teacher(len(model.classes), plan.teacher_weights) if plan.teacher_weights else None
    out.mkdir(parents=True, exist_ok=True)
    training, held_out = hold_out(images, plan.held_out, plan.seed)
    chance = Chance(plan.batch_size, torch_device())
    source, recipe = CropSource(training, model.classes, model.mpp, chance), _recipe(model, plan)
    report(f"{len(training)} images to learn from and {len(held_out)} held out, on {chance.device}")

    def report_measures(who: str, validation: Validation, rules: Rules) -> None:
        for collection, measures in validation.measures(rules).items():
            report(
                f"{who} on held-out {collection}: " + ", ".join(f"{k} {v:.3f}" for k, v in measures.items())
            )

    def save(ranges: Ranges | None = None) -> None:
        save_weights(network, weights_file(out, model.architecture), ranges)
        write_settings(out, model)

    if teacher:
        lessons = replace(_shortened(recipe, _TEACHERS_SHARE), learning_rate=1.5e-3, disguised=False)
        report(f"the teacher took {fit(teacher, source, chance, lessons, 'teacher')} steps")
        report_measures("the teacher", Validation(teacher, model, held_out), model.rules)
        recipe = _shortened(recipe, 1 - _TEACHERS_SHARE)
    if plan.steps:
        report(f"the network took {fit(network, source, chance, recipe, 'network', teacher, save)} steps")
        save()
        if isinstance(network, CompactNetwork):
            balance_classes(network, model, held_out)
        model = replace(model, rules=Validation(network, model, held_out).best_rules())
    ranges = None
    if isinstance(network, CompactNetwork):
        shown = [lesson(source, chance, recipe)[1] for _ in range(_CALIBRATION_BATCHES)]
        ranges = fit_to_eight_bits(network.to(chance.device), torch.cat(shown))
    save(ranges)
    report_measures("the model", Validation(network, model, held_out), model.rules)


def _new_model(architecture: str, images: list[LabelledImage]) -> NucleiModel:
    """On a published data set, a model takes that set's classes, pixel size and limits."""
    alike = (
        known for known in DATA_SETS.values() if all(i.collection.classes == known.classes for i in images)
    )
    like = next(alike, _BROAD)
    halves = (0.5,) * len(like.classes)
    rules = Rules(halves, halves, like.least_area, like.greatest_area, like.hole_area)
    return NucleiModel("new", architecture, (), "", like.classes, like.mpp, rules, _tissues(images))


def _continued_model(model: NucleiModel, images: list[LabelledImage]) -> NucleiModel:
    if len(model.weights) > 1:
        raise InputError(f"{model.name}: is an ensemble; start from one of its folders")
    for name in sorted({name for image in images for name in image.classes if name}):
        if name not in model.classes and broad_class(name) not in model.classes:
            raise InputError(f"{model.name}: has no class for the labels' “{name}”")
    tissues = _tissues(images)
    return (
        model
        if tissues == model.learned_on
        else replace(model, learned_on=f"{model.learned_on}, then {tissues}")
    )


def _tissues(images: list[LabelledImage]) -> str:
    return " and ".join(dict.fromkeys(image.collection.tissue for image in images))


def _recipe(model: NucleiModel, plan: Plan) -> Recipe:
    recipe = Recipe(  # The paper's.
        steps=plan.steps,
        seconds=plan.minutes * 60,
        crop_px=model.tile_px,
        learning_rate=1e-4,
        steady_share=0.0,
        weight_decay=1e-4,
        balance=Balance(plan.shape_share or (0.02 if model.mpp > 0.375 else 0.1)),
        seed_radius_px=0.0,
        with_epidermis=False,
        disguised=False,
    )
    if model.architecture == COMPACT:
        recipe = replace(
            recipe,
            crop_px=160,
            learning_rate=3e-4 if plan.start_from else 3e-3,
            steady_share=0.35,
            weight_decay=0.05,
            balance=Balance(plan.shape_share or 0.6, vector_weight=0.05, seam_weight=4.0),
            seed_radius_px=1.3,
            with_epidermis=True,
            disguised=True,
        )
    return replace(
        recipe,
        learning_rate=plan.learning_rate or recipe.learning_rate,
    )


def _shortened(recipe: Recipe, share: float) -> Recipe:
    return replace(recipe, steps=math.ceil(recipe.steps * share), seconds=recipe.seconds * share)
