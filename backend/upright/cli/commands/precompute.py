from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from upright.cli.options import PATH, folder_options, library_options
from upright.errors import UprightError
from upright.runtime import cache
from upright.runtime.folders import Folders

if TYPE_CHECKING:
    from upright.api.cohort import Outcome

_WATCH_INTERVAL_S = 2.0
_COLUMNS = ("case", "slide", "stain", "section", "kind", "angle", "confident", "match", "note")


@click.command()
@click.argument("folder", type=PATH)
@click.option("--nuclei", is_flag=True, help="Compute and count nuclei too.")
@click.option("--views", type=click.IntRange(1, 16), help="Test-time views; the default suits the device.")
@click.option("--watch", is_flag=True, help="Go on, preparing slides as they arrive.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@library_options
@folder_options
def command(
    folder: Path,
    nuclei: bool,
    views: int | None,
    watch: bool,
    scheduler: str | None,
    mpp: float | None,
    pattern: str | None,
    manifest: Path | None,
    finder: str | None,
    orientation_model: str | None,
    nuclei_model: str | None,
    folders: Folders,
) -> None:
    """Prepare sections, angles and matches for a whole folder, and print a CSV table of them."""
    import csv
    import sys
    from contextlib import closing

    from upright.api.cohort import Cohort
    from upright.api.lab import Choices, Lab
    from upright.api.library import Library
    from upright.api.nuclei import current_model

    failed: set[Path] = set()
    with Lab(folders, Choices(finder, orientation_model, nuclei_model, views)) as lab:
        library = Library(lab, folder, mpp=mpp, pattern=pattern, manifest=manifest)
        counted = ("area_mm2", "nuclei", *current_model(lab).classes) if nuclei else ()
        with closing(Cohort(library, nuclei=nuclei, scheduler=scheduler)) as cohort:
            table = csv.DictWriter(sys.stdout, (*_COLUMNS, *counted), lineterminator="\n")
            table.writeheader()
            for cases in cohort.arrivals(_WATCH_INTERVAL_S) if watch else [list(library.cases().values())]:
                for number, outcomes in enumerate(cohort.prepare(cases), 1):
                    table.writerows(_row(outcome, library.catalog.root) for outcome in outcomes)
                    sys.stdout.flush()
                    failed.update(outcome.slide for outcome in outcomes if outcome.failed)
                    click.echo(f"Prepared case {number} of {len(cases)}", err=True)
    if sum(slide.size_bytes for slide in cache.usage(folders)) > cache.limit_bytes(folders):
        click.echo(
            "The cache is over its limit; raise it with `upright cache --limit-gb` to keep it all.", err=True
        )
    if failed:
        others = f" and {len(failed) - 1} more" if len(failed) > 1 else ""
        raise UprightError(f"{min(failed).name}{others}: could not be prepared; the table's notes say why")


def _row(outcome: Outcome, root: Path) -> dict[str, object]:
    from upright.slides.tables import inert_cell

    name = outcome.slide.name if outcome.slide == root else outcome.slide.relative_to(root).as_posix()
    texts = {"case": outcome.case, "slide": name, "stain": outcome.stain or "", "note": outcome.note}
    row: dict[str, object] = {column: inert_cell(text) for column, text in texts.items()}
    if section := outcome.section:
        row |= {
            "section": section.id,
            "kind": "fragment" if section.fragment else "section",
            "angle": f"{section.angle:.1f}",
            "confident": section.confident,
            "match": section.match,
        }
    if counts := outcome.counts:
        row |= {"area_mm2": f"{counts.area_mm2:.3f}", "nuclei": counts.total, **counts.by_class}
    return row
