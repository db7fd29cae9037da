"""Fine-tune the compact network on labelled sections."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from upright.orientation.compact.inference import view_of, without_notches
from upright.orientation.compact.picture import isolated
from upright.orientation.compact.samples import mix_samples
from upright.orientation.compact.training import train
from upright.orientation.labelled import LabelledSection
from upright.runtime.model_files import Progress
from upright.slides import open_slide
from upright.unet import Recipe


def fine_tune(sections: Sequence[LabelledSection], recipe: Recipe, out: Path, progress: Progress) -> None:
    """Half of the samples are still drawings, which alone teach where the surface is and when to doubt."""
    with TemporaryDirectory(prefix="upright-") as folder:
        train(recipe, out, progress, partial(mix_samples, _save_upright(sections, Path(folder), progress)))


def _save_upright(sections: Sequence[LabelledSection], folder: Path, progress: Progress) -> tuple[Path, ...]:
    """One file for each section, for worker processes to read."""
    paths: list[Path] = []
    for (path, mpp), of_slide in groupby(sections, lambda section: (section.path, section.mpp)):
        progress(len(paths), len(sections), "Reading sections")
        with open_slide(path, mpp) as slide:
            for section in of_slide:
                if section.geometry is not None and section.angle is not None:
                    view, mask = view_of(slide, without_notches(section.geometry), section.angle)
                    paths.append(folder / f"{len(paths)}.npz")
                    np.savez_compressed(paths[-1], pixels=isolated(slide.read(view), mask), mask=mask)
    return tuple(paths)
