import math
from pathlib import Path
from typing import Any

import click

from upright.cli.options import PATH, folder_options, mpp_option
from upright.runtime.folders import Folders

_POSITIVE = click.FloatRange(0, min_open=True)


@click.command()
@click.argument("labelled", nargs=-1, required=True, type=PATH)
@click.option("-o", "--out", type=PATH, required=True, help="A new folder for the model.")
@click.option(
    "--network",
    "architecture",
    type=click.Choice(["compact", "convnextv2_tiny", "convnextv2_base", "convnextv2_large"]),
    default="compact",
    show_default=True,
)
@click.option("--start-from", type=PATH, help="A model folder to fine-tune; its network is used.")
@click.option(
    "--teacher", "teacher_weights", type=PATH, help="ResNet-18 weights: train a teacher, then distil it."
)
@click.option("--encoder", "encoder_weights", type=PATH, help="timm's ImageNet weights for a new ConvNeXt.")
@click.option(
    "--steps",
    type=click.IntRange(0),
    default=30_000,
    show_default=True,
    help="0 only fits a trained compact model to eight bits.",
)
@click.option(
    "--minutes",
    type=_POSITIVE,
    default=math.inf,
    help="Fit the schedule into this time if steps take longer.",
)
@click.option("--batch-size", type=click.IntRange(2), default=32, show_default=True)
@click.option("--learning-rate", type=_POSITIVE, help="[default: 3e-3 compact, 1e-4 ConvNeXt]")
@click.option(
    "--shape-share", type=click.FloatRange(0, 1, min_open=True), help="The loss's λ: shapes against classes."
)
@click.option(
    "--held-out",
    type=click.FloatRange(0, 0.9),
    default=0.15,
    show_default=True,
    help="Share of patients kept for choosing thresholds.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@mpp_option
@folder_options
def command(labelled: tuple[Path, ...], out: Path, mpp: float | None, folders: Folders, **plan: Any) -> None:  # noqa: ARG001
    """Train a nuclei model on LABELLED folders. Add the result with `upright models add`."""
    from upright.nuclei.training.labelled import read_labelled
    from upright.nuclei.training.run import Plan, train

    images = [image for folder in labelled for image in read_labelled(folder, mpp)]
    train(images, out, Plan(**plan), lambda line: click.echo(line, err=True))
    click.echo(out)
