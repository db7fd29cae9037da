from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from upright.cli.options import PATH, folder_options
from upright.cli.progress import progress_bar
from upright.cli.training import drawing_options, given
from upright.errors import InputError
from upright.runtime.folders import Folders
from upright.runtime.model_files import NETWORK_FILE, Progress

if TYPE_CHECKING:
    from upright.orientation.labelled import LabelledSection

_VIT_NAMES = {"batch": "sections_per_step", "rate": "learning_rate"}
_OWN_OPTIONS = {
    "vit": {"objective", "size", "max_patches"},
    "compact": {"minutes", "workers", "textures", "encoder"},
}
_FINE_TUNING = {"steps": 300, "batch": 8, "rate": 1e-4}


@click.command("orientation")
@click.option("--labels", type=PATH, help="Folder with slides and a sections.csv.")
@click.option(
    "--from-corrections", type=PATH, help="Folder of slides whose sections you turned in the viewer."
)
@click.option("--network", type=click.Choice(list(_OWN_OPTIONS)), default="compact", show_default=True)
@click.option("--start-from", metavar="NAME_OR_DIR", help="A model to fine-tune.")
@click.option(
    "--objective",
    help="ViT: class-cce (the default), class-bce, coordinate-mae, coordinate-mse, coordinate-cosine, "
    "binary-bce or radians-cosine.",
)
@click.option("--size", help="ViT: full, small (the default) or tiny.")
@click.option("--max-patches", type=click.IntRange(1), help="ViT: patches taken from each section.")
@drawing_options
@folder_options
def command(
    out: Path,
    labels: Path | None,
    from_corrections: Path | None,
    network: str,
    start_from: str | None,
    folders: Folders,
    **options: Any,
) -> None:
    """Train or fine-tune an orientation model; install the result with `upright models add`.

    With labels or corrections, a fifth of the cases is held out and scored at the end, and the compact
    network starts from the built-in one. With neither, the compact network learns from drawings alone.
    """
    settings = given(options)
    for other, names in _OWN_OPTIONS.items():
        if other != network and (stray := sorted(names & settings.keys())):
            raise InputError(f"--{stray[0].replace('_', '-')} is for --network {other}")
    if start_from:
        settings["start_from"] = _starting_folder(start_from, network, folders)

    if labels or from_corrections:
        from upright.orientation.labelled import split_by_case

        training, validation = split_by_case(
            _labelled(labels, from_corrections, folders), seed=options["seed"]
        )
        with progress_bar() as progress:
            if network == "vit":
                _train_vit(training, validation, out, settings, progress)
            else:
                _tune_compact(training, out, settings, progress)
        _compare(validation, out)
    elif network == "vit":
        raise InputError("the ViT learns from labelled sections: give --labels or --from-corrections")
    else:
        from upright.orientation.compact.training import train
        from upright.unet import Recipe

        with progress_bar() as progress:
            train(Recipe(**settings), out, progress)
    click.echo(out)


def _starting_folder(name: str, network: str, folders: Folders) -> Path:
    from upright.orientation.compact.model import BUILT_IN

    if Path(name, NETWORK_FILE).is_file():
        folder = Path(name).resolve()
    else:
        from upright.api.models import Models

        folder = Models(folders).folder("orientation", name) or BUILT_IN
    if (folder / NETWORK_FILE).is_file() != (network == "compact"):
        raise InputError(f"{name}: not a model for --network {network}")
    return folder


def _labelled(labels: Path | None, corrected: Path | None, folders: Folders) -> list[LabelledSection]:
    from upright.api.corrections import corrected_sections
    from upright.orientation.labelled import LabelledSection, read_labelled
    from upright.sections import load_finder
    from upright.slides.naming import name_slide

    sections = read_labelled(labels, load_finder().find) if labels else []
    if missed := sum(section.geometry is None for section in sections):
        click.echo(f"Left out {missed} rows whose points fall in no section of their own.", err=True)
    rows = corrected_sections(folders, corrected) if corrected else []
    return sections + [LabelledSection(*row, stain=name_slide(row[0]).stain) for row in rows]


def _train_vit(
    training: list[LabelledSection],
    validation: list[LabelledSection],
    out: Path,
    settings: dict[str, Any],
    progress: Progress,
) -> None:
    from upright.orientation.vit.training import Recipe, train

    recipe = Recipe(**{_VIT_NAMES.get(name, name): value for name, value in settings.items()})
    train(training, validation, out, recipe, progress)


def _tune_compact(
    training: list[LabelledSection], out: Path, settings: dict[str, Any], progress: Progress
) -> None:
    from upright.orientation.compact.model import BUILT_IN
    from upright.orientation.compact.tuning import fine_tune
    from upright.unet import Recipe

    defaults: dict[str, Any] = {**_FINE_TUNING, "start_from": BUILT_IN}
    fine_tune(training, Recipe(**defaults | settings), out, progress)


def _compare(validation: list[LabelledSection], out: Path) -> None:
    """The new model beside the built-in one, so that the user can tell whether to install it."""
    from upright.orientation import load_model
    from upright.orientation.evaluation import score_outlined

    for title, folder in (("The built-in model", None), ("The new model", out)):
        lines = score_outlined(validation, load_model(folder)).lines()
        click.echo(f"{title} on the held-out cases: {'; '.join(lines)}")
