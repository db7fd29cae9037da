"""What a piece of skin is made of, before it is drawn."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from numpy.random import Generator

from upright.synthetic.noise import sometimes, spread


class Lesion(Enum):
    NONE = auto()
    NAEVUS = auto()  # small nests, densest under the epidermis
    NODULES = auto()  # islands in a stroma, as in basal cell carcinoma
    SHEET = auto()  # a solid mass at any depth
    KERATOSIS = auto()  # thick epidermis with pearls of keratin
    BAND = auto()  # lymphocytes under the epidermis
    SCAR = auto()
    CYST = auto()
    BLISTER = auto()


_LESION_CHANCES = (0.28, 0.11, 0.18, 0.11, 0.12, 0.07, 0.07, 0.03, 0.03)


@dataclass(frozen=True)
class Plan:
    epidermis_um: float = 62
    rete_um: float = 70
    rete_spacing_um: float = 125
    keratin_um: float = 30
    lifted_keratin_um: float = 0
    wrinkle_um: float = 22
    wrinkle_spacing_um: float = 420
    dermis_um: float = 1100
    fat_um: float = 1e5  # muscle lies below
    septa: float = 0.3
    follicles_per_mm: float = 0.5
    follicle_um: float = 1000
    sebaceous_um: float = 90
    glands_per_mm2: float = 0.8
    vessels_per_mm2: float = 14
    inflammation: float = 0.25
    lesion: Lesion = Lesion.NONE
    lesion_width: float = 0.5  # shares of the section's width and depth
    lesion_depth: float = 0.4
    ulcer_width: float = 0

    @classmethod
    def random(cls, rng: Generator) -> Plan:
        lesion = list(Lesion)[rng.choice(len(Lesion), p=_LESION_CHANCES)]
        thick = rng.random() < 0.15  # palms, soles, psoriasis
        epidermis = spread(rng, 100, 280) if thick else spread(rng, 35, 130)
        ulcerates = 0.4 if lesion in (Lesion.NODULES, Lesion.SHEET) else 0.08
        return cls(
            epidermis_um=epidermis,
            rete_um=sometimes(rng, 0.85, 0.3, 2.4) * epidermis,
            rete_spacing_um=spread(rng, 70, 160) + 0.6 * epidermis,
            keratin_um=spread(rng, 30, 600) if thick else sometimes(rng, 0.85, 10, 80),
            lifted_keratin_um=sometimes(rng, 0.4, 15, 120),
            wrinkle_um=spread(rng, 8, 450 if lesion is Lesion.KERATOSIS else 150),
            wrinkle_spacing_um=spread(rng, 180, 1200),
            dermis_um=spread(rng, 900, 7000),
            fat_um=spread(rng, 100, 3000) if rng.random() < 0.2 else 1e5,
            septa=rng.uniform(0, 1),
            follicles_per_mm=sometimes(rng, 0.7, 0.1, 2.0),
            follicle_um=spread(rng, 700, 4000),
            sebaceous_um=sometimes(rng, 0.75, 60, 240),
            glands_per_mm2=spread(rng, 0.05, 1.0),
            vessels_per_mm2=spread(rng, 0.5, 9),
            inflammation=sometimes(rng, 0.7, 0.1, 1),
            lesion=lesion,
            lesion_width=sometimes(rng, 0.3, 1, 3) or rng.uniform(0.2, 1.0),  # The knife may pass through it.
            lesion_depth=spread(rng, 0.12, 1.4),
            ulcer_width=sometimes(rng, ulcerates, 0.06, 0.65),
        )
