from pathlib import Path
from typing import Any

import click

from upright.cli.options import PATH
from upright.cli.progress import progress_bar
from upright.cli.training import drawing_options, given


@click.command("sections")
@click.option("--start-from", type=PATH, help="Folder of a network to carry on from.")
@drawing_options
def command(out: Path, **options: Any) -> None:
    """Train the section finder on drawn slides."""
    from upright.sections.training import train
    from upright.unet import Recipe

    with progress_bar() as progress:
        train(Recipe(**given(options)), out, progress)
    click.echo(out)
