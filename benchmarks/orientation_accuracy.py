"""`python -m benchmarks.orientation_accuracy [MODEL_DIR]`: the built-in models on what real labels lack.

Fresh drawings, and the development set altered: recoloured as IHC, cut into tall strips, with its epidermis
cropped off, and with a wrong pixel size. Each picture is turned at random and goes through the finder.
"""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import shapely

from benchmarks.timing import SHARED
from upright.geometry import Box, Pixels, View, angle_between
from upright.orientation import Orientation, OrientationModel, load_model
from upright.orientation.labelled import read_labelled
from upright.sections import load_finder
from upright.slides import open_slide, slide_from_pixels
from upright.synthetic.drawing import draw_skin
from upright.synthetic.glass import scan
from upright.synthetic.staining import Palette
from upright.synthetic.textures import Textures, unmixed

MPP = 12.0
DRAWINGS = 60
find = load_finder().find


def drawn(*, ihc: bool) -> Iterator[Pixels]:
    rng, count = np.random.default_rng([2027, ihc]), 0
    while count < DRAWINGS:
        drawing = draw_skin(rng, Palette.random(rng, ihc), Textures(), 320)
        if drawing.has_top:
            count += 1
            yield scan(rng, np.pad(drawing.absorbance, ((40, 40), (40, 40), (0, 0))))


@cache
def real() -> list[tuple[Pixels, np.ndarray]]:
    """Each labelled section upright and alone on white, with its mask."""
    pictures = []
    for section in read_labelled(SHARED / "data/skin", find):
        if section.geometry is not None and section.angle is not None:
            with open_slide(section.path, section.mpp) as slide:
                view = View.upright(shapely.get_coordinates(section.geometry), section.angle, margin=20)
                view = view.reduced(MPP / slide.mpp)
                pixels = slide.read(view).astype(np.float32)
            outline = shapely.transform(section.geometry, view.slide_to_view)
            mask = shapely.contains_xy(outline, *np.meshgrid(range(view.width), range(view.height)))
            pixels *= 255 / np.percentile(pixels[~mask], 30, axis=0)
            pictures.append((np.where(mask[..., None], pixels.clip(0, 255), 255).astype(np.uint8), mask))
    return pictures


def recoloured() -> Iterator[Pixels]:
    """Eosin fades to a wash; in every other picture the darkest nuclei take the chromogen."""
    rng = np.random.default_rng(0)
    for index, (pixels, mask) in enumerate(real() * 2):
        blue, pink = np.moveaxis(unmixed(-np.log((pixels + np.float32(1)) / 256)), 2, 0)
        marked = 3 * np.maximum(blue - np.percentile(blue[mask], 85), 0) * (index % 2)
        yield scan(rng, Palette.random(rng, ihc=True).absorbance(1.5 * blue, pink, marked.astype(np.float32)))


def strips(*, levelled: bool) -> Iterator[Pixels]:
    """Twice as tall as wide, like a punch.

    A strip's own surface may slope. `levelled` turns it until the outer fifths of its top edge are level.
    """
    for pixels, mask in real():
        for share in (0.35, 0.65):
            middle = round(share * mask.shape[1])
            reach = max(mask[:, middle].sum() // 4, 25)
            columns = np.s_[:, middle - reach : middle + reach]
            strip, top = pixels[columns], mask[columns].argmax(axis=0)
            left, *_, right = (fifth.mean() for fifth in np.array_split(top, 5))
            slope = np.degrees(np.arctan2(right - left, 0.8 * strip.shape[1])) if levelled else 0
            corners = Box(0, 0, strip.shape[1], strip.shape[0]).corners
            yield slide_from_pixels(strip, MPP).read(View.upright(corners, -slope))


def topless() -> Iterator[Pixels]:
    for pixels, mask in real():
        width = mask.shape[1]
        middle = slice(width // 4, 3 * width // 4)
        lowest_surface = mask[:, middle].argmax(axis=0).max() + round(500 / MPP)
        if mask[lowest_surface:, middle].sum() > 0.1 * mask.sum():
            yield pixels[lowest_surface:, middle]


def answers(
    pictures: Iterator[Pixels], model: OrientationModel, mpp: float
) -> Iterator[tuple[float, Orientation]]:
    """The error, and the answer for the largest section."""
    rng = np.random.default_rng(1)
    for pixels in pictures:
        turn, (height, width) = rng.uniform(0, 360), pixels.shape[:2]
        view = View.upright(Box(0, 0, width, height).corners, -turn, mirrored=rng.random() < 0.5, margin=10)
        slide = slide_from_pixels(slide_from_pixels(pixels, mpp).read(view), mpp)
        largest = max((tissue.geometry for tissue in find(slide)), key=lambda piece: piece.area, default=None)
        answer = model.predict(slide, [largest], None)[0] if largest else Orientation(turn + 180, False, 180)
        yield angle_between(answer.angle, turn), answer


def main() -> None:
    model = load_model(Path(sys.argv[1]) if sys.argv[1:] else None)
    print("| Sections | Count | Mean | Median | Within 10° | Confident | and over 30° off | Within spread |")
    print("|---|---|---|---|---|---|---|---|")
    for title, pictures, mpp in (
        ("Drawn H&E", drawn(ihc=False), MPP),
        ("Drawn IHC", drawn(ihc=True), MPP),
        ("Real, recoloured as IHC", recoloured(), MPP),
        ("Real, tall strips, labelled as the whole", strips(levelled=False), MPP),
        ("Real, tall strips, labelled by their own top", strips(levelled=True), MPP),
        ("Real, pixel size halved", (pixels for pixels, _ in real()), MPP / 2),
        ("Real, pixel size doubled", (pixels for pixels, _ in real()), MPP * 2),
        ("Real, epidermis cropped off", topless(), MPP),
    ):
        rows = [
            (error, answer.confident, answer.spread_deg) for error, answer in answers(pictures, model, mpp)
        ]
        errors, confident, spreads = np.array(rows).T
        print(
            f"| {title} | {len(errors)} | {errors.mean():.1f}° | {np.median(errors):.1f}° | "
            f"{(errors <= 10).mean():.0%} | {confident.mean():.0%} | {(confident * errors > 30).sum()} | "
            f"{(errors <= spreads).mean():.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
