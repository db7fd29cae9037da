"""Tumours, inflammation and ulcers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from upright.geometry import Points
from upright.synthetic.noise import Field, blur, cell_walls, clouds, distance_to, noise, ramp, spread, swirled
from upright.synthetic.parts import Anatomy, Part
from upright.synthetic.plan import Lesion, Plan


@dataclass(frozen=True)
class Site:
    """Where a lesion lies."""

    across: Points  # for each column, its distance from the lesion's middle in section widths
    width: float
    depth_um: float
    columns: Points  # for each column, 1 within the lesion, fading to 0 at its edges

    @classmethod
    def choose(cls, rng: Generator, anatomy: Anatomy, plan: Plan) -> Site:
        left, right = anatomy.surface[:, 0].min(), anatomy.surface[:, 0].max()
        middle = 0.5 + rng.uniform(-0.3, 0.3) * max(0.0, 1 - plan.lesion_width)
        across = np.abs((np.arange(anatomy.parts.shape[1]) - left) / (right - left + 1) - middle)
        columns = np.sqrt(np.clip(1 - (2 * across / plan.lesion_width) ** 2, 0, 1))
        depth_um = plan.lesion_depth * float(anatomy.depth_um[anatomy.body].max())
        return cls(across, plan.lesion_width, depth_um, columns * (plan.lesion is not Lesion.NONE))

    def reach(self, anatomy: Anatomy, centre_um: float = 0.0) -> Field:
        """0 in the lesion's middle, 1 at its edge."""
        sideways = (2 * self.across / self.width).astype(np.float32)
        downward = (anatomy.depth_um - centre_um) / (self.depth_um * (0.6 if centre_um else 1))
        return np.asarray(np.sqrt(sideways**2 + downward**2), np.float32)


def add_lesion(rng: Generator, anatomy: Anatomy, plan: Plan, site: Site) -> None:
    if plan.lesion in (Lesion.NONE, Lesion.BLISTER):
        return
    parts, shape, mpp = anatomy.parts, anatomy.parts.shape, anatomy.mpp
    buried = plan.lesion is Lesion.CYST or (plan.lesion in (Lesion.SHEET, Lesion.SCAR) and rng.random() < 0.5)
    reach = site.reach(anatomy, site.depth_um * rng.uniform(0.6, 1.5) + 200 if buried else 0.0)
    if plan.lesion is Lesion.CYST:
        parts[reach < 1] = Part.FOLLICLE
        parts[reach < rng.uniform(0.85, 0.95)] = Part.KERATIN
        parts[(reach < 0.8) & (clouds(rng, shape, 600 / mpp, 2) > rng.uniform(-1, 1))] = Part.LUMEN
        return

    reach += rng.uniform(0.04, 0.16) * clouds(rng, shape, spread(rng, 300, 1200) / mpp)
    if plan.lesion in (Lesion.BAND, Lesion.KERATOSIS):
        band = anatomy.depth_um < spread(rng, 250, 900) * (1 + 0.3 * clouds(rng, shape, 300 / mpp))
        parts[band & (reach < 1.2)] = Part.INFILTRATE
        return
    if rng.random() < plan.inflammation + 0.2:
        parts[(np.abs(reach - 1) < 0.13) & (clouds(rng, shape, 350 / mpp) > 0.4)] = Part.INFILTRATE
    parts[reach < 0.95] = Part.STROMA
    if plan.lesion is Lesion.NAEVUS:
        _add_nests(rng, anatomy, reach)
    elif plan.lesion is Lesion.NODULES:
        size = spread(rng, 70, 600) / mpp
        islands = swirled(rng, clouds(rng, shape, size, spread(rng, 0.5, 1.5)), 3 * size, 0.2)
        if rng.random() < 0.5:
            islands = np.abs(islands) - np.float32(0.6)
        parts[islands > rng.uniform(-0.5, 0.5) + 4 * ramp(reach, 0.8, 1.2)] = Part.TUMOUR
    elif plan.lesion is Lesion.SHEET:
        parts[(reach < 0.95) & (np.abs(clouds(rng, shape, 700 / mpp)) > rng.uniform(0, 0.2))] = Part.TUMOUR


def _add_nests(rng: Generator, anatomy: Anatomy, reach: Field) -> None:
    """Nests of melanocytes, which grow smaller with depth."""
    size = max(spread(rng, 75, 140) / anatomy.mpp, 5.0)
    plumpness = blur(distance_to(cell_walls(rng, reach.shape, size)), size / 12) / size
    plumpness += 0.03 * noise(rng, reach.shape, size / 2)
    anatomy.parts[plumpness > 0.09 + 0.13 * ramp(reach, 0.4, 0.9) + ramp(reach, 0.88, 1.3)] = Part.TUMOUR


def add_inflammation(rng: Generator, anatomy: Anatomy, plan: Plan) -> None:
    """Patches of lymphocytes, mostly high in the dermis, and bleeding, mostly at the cut."""
    shape, mpp = anatomy.parts.shape, anatomy.mpp
    if plan.inflammation:
        patches = clouds(rng, shape, spread(rng, 100, 400) / mpp)
        rarity = 2.3 - 1.3 * plan.inflammation + ramp(anatomy.depth_um, 300, spread(rng, 800, 8000))
        anatomy.parts[patches > rarity] = Part.INFILTRATE
    if rng.random() < 0.6 * plan.inflammation:
        rarity = rng.uniform(0.8, 1.8) + ramp(anatomy.margin_um, 0, 1500)
        anatomy.parts[clouds(rng, shape, spread(rng, 300, 1200) / mpp) > rarity] = Part.BLOOD


def add_ulcer(rng: Generator, anatomy: Anatomy, plan: Plan, site: Site) -> None:
    if not plan.ulcer_width:
        return
    bare = anatomy.is_any(Part.EPIDERMIS, Part.KERATIN) & (site.across < plan.ulcer_width / 2)
    anatomy.parts[bare] = Part.TUMOUR if plan.lesion in (Lesion.NODULES, Lesion.SHEET) else Part.INFILTRATE
    anatomy.parts[bare & ~anatomy.body] = Part.GLASS
    bowl = np.sqrt(np.clip(1 - (2 * site.across / plan.ulcer_width) ** 2, 0, 1)).astype(np.float32)
    floor = bowl * np.exp(0.6 * clouds(rng, anatomy.parts.shape, 500 / anatomy.mpp))
    lost_um = min(spread(rng, 10, 700), 0.4 * site.depth_um)
    crusted = anatomy.body & (anatomy.depth_um < floor * (lost_um + rng.uniform(-100, 250)))
    anatomy.parts[crusted] = Part.CRUST
    anatomy.parts[anatomy.body & (anatomy.depth_um < floor * lost_um)] = Part.GLASS
