"""Finding which sections of two slides are the same tissue, and registering them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product

import shapely
from shapely.geometry.base import BaseGeometry
from threadpoolctl import threadpool_limits

from upright.alignment.assignment import MIN_SHARING_LIKENESS, Indices, assign, shortlist
from upright.alignment.mapping import REACH
from upright.alignment.pairs import ALIKE_RATIO, GLANCE_PX, SEARCH_PX, Pair, plausible_scales
from upright.alignment.portraits import LOOSE_SHARE, Section
from upright.alignment.registration import Match, Registration
from upright.runtime.engine import side_by_side
from upright.slides import Slide

MAX_SECTIONS = 64
# Tissue below both this share of the largest's size and this size is debris, and is not searched for.
_DEBRIS_SHARE, _DEBRIS_UM = 1 / 8, 700
# The greatest ratio of a whole's size to that of a part that is looked for in it.
_PART_RATIO = 4.0
_MAX_PARTS = 6
_TISSUE_CONTRAST = 0.05
# How closely to look, and how many partners each section keeps. Few pairs skip the first look.
_SHORTLISTS = ((GLANCE_PX, 5), (SEARCH_PX, 3))
_MANY_PAIRS = 64


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """The matrices are small: more threads only spin, and on a busy machine take several times as long."""
    with threadpool_limits(limits=1, user_api="blas"):
        yield


@_one_blas_thread()
def match_sections(
    fixed: Slide,
    fixed_geometries: Sequence[BaseGeometry],
    moving: Slide,
    moving_geometries: Sequence[BaseGeometry],
    *,
    shared: bool = False,
) -> list[Match]:
    """Best first. Each moving section has at most one primary match, and none is forced.

    With `shared`, fixed sections left over (repeats, pieces, loose fragments) get non-primary matches.
    """
    sides = _sections(fixed, fixed_geometries), _sections(moving, moving_geometries)
    if not all(sides):
        return []
    pairs = _pairs(*sides)
    compared = _compare(
        {key: [p for p in ways if p.size_ratio <= ALIKE_RATIO] for key, ways in pairs.items()}
    )
    compared |= _compare(_parts(pairs, assign(_likenesses(compared)), compared))
    chosen = {key: primary for key, primary in assign(_likenesses(compared)).items() if primary or shared}
    matches = side_by_side(
        lambda key: Match(*key, compared[key].registration, compared[key].likeness, chosen[key]), chosen
    )
    return [*matches, *_carried_along(*sides, matches)] if shared else matches


@_one_blas_thread()
def register_pair(
    fixed: Slide, fixed_geometry: BaseGeometry, moving: Slide, moving_geometry: BaseGeometry
) -> Registration:
    """The best map between two sections that the user says match, however unlike they look."""
    sections = Section(fixed, fixed_geometry), Section(moving, moving_geometry)
    ways = [Pair(*sections, scale) for scale in plausible_scales(*sections)]
    # Sizes this far apart mean that a pixel size is wrong.
    ways = [pair for pair in ways if pair.size_ratio <= _PART_RATIO]
    ways = ways or [Pair(*sections, sections[1].size / sections[0].size)]
    return _likeliest(ways).registration


def _sections(slide: Slide, geometries: Sequence[BaseGeometry]) -> dict[int, Section]:
    """Largest first."""
    order = sorted(range(len(geometries)), key=lambda index: -geometries[index].area)
    return {index: Section(slide, geometries[index], geometries) for index in order if geometries[index].area}


def _pairs(fixed: dict[int, Section], moving: dict[int, Section]) -> dict[Indices, list[Pair]]:
    """Each two sections, at each scale that they may have."""
    fixed_debris, moving_debris = _debris(fixed), _debris(moving)
    return {
        (f, m): [Pair(fixed[f], moving[m], scale) for scale in plausible_scales(fixed[f], moving[m])]
        for f, m in product(list(fixed)[:MAX_SECTIONS], list(moving)[:MAX_SECTIONS])
        if f not in fixed_debris or m not in moving_debris
    }


def _debris(sections: dict[int, Section]) -> set[int]:
    largest = max(sections.values(), key=lambda section: section.size)
    limit = _DEBRIS_SHARE * largest.size
    if largest.slide.mpp:
        limit = min(limit, _DEBRIS_UM / largest.slide.mpp)
    return {index for index, section in sections.items() if section.size < limit}


def _compare(candidates: Mapping[Indices, list[Pair]]) -> dict[Indices, Pair]:
    """The pairs that survive ever closer looks, each at its best scale."""
    keys = [key for key, ways in candidates.items() if ways]
    for pixels, kept in _SHORTLISTS if len(keys) > _MANY_PAIRS else _SHORTLISTS[1:]:
        promises = side_by_side(partial(_best_promise, pixels), [candidates[key] for key in keys])
        keys = sorted(shortlist(dict(zip(keys, promises, strict=True)), kept))
    return dict(zip(keys, side_by_side(_likeliest, [candidates[key] for key in keys]), strict=True))


def _best_promise(pixels: int, ways: Sequence[Pair]) -> float:
    return max(pair.promise(pixels) for pair in ways)


def _likeliest(ways: Sequence[Pair]) -> Pair:
    return max(sorted(ways, key=lambda pair: pair.promise(SEARCH_PX))[-2:], key=lambda pair: pair.likeness)


def _likenesses(compared: Mapping[Indices, Pair]) -> dict[Indices, float]:
    return {key: pair.likeness for key, pair in compared.items()}


def _parts(
    pairs: Mapping[Indices, list[Pair]], matched: Mapping[Indices, bool], compared: Mapping[Indices, Pair]
) -> dict[Indices, list[Pair]]:
    """A few sections without a match, each with the much larger ones that it may be a part of."""
    placed = {section for key in matched for section in (compared[key].fixed, compared[key].moving)}
    wholes: dict[Section, dict[Indices, list[Pair]]] = {}
    for key, (pair, *_) in pairs.items():
        if ALIKE_RATIO < pair.size_ratio <= _PART_RATIO and pair.smaller not in placed:
            wholes.setdefault(pair.smaller, {})[key] = [pair]
    return {key: ways for part in list(wholes)[:_MAX_PARTS] for key, ways in wholes[part].items()}


def _carried_along(
    fixed: dict[int, Section], moving: dict[int, Section], matches: Sequence[Match]
) -> Iterator[Match]:
    """Unmatched tissue beside a matched section may have moved with it, however the outlines divide it."""
    for index in sorted(fixed.keys() - {match.fixed_index for match in matches}):
        piece = fixed[index]
        for match in matches:
            host, partner = fixed[match.fixed_index], moving[match.moving_index]
            if not shapely.dwithin(piece.outline, host.outline, REACH * host.size):
                continue
            if piece.area <= LOOSE_SHARE * host.area:
                # Too small to recognise: it is enough that the host's map lands it on tissue.
                landed = shapely.transform(piece.outline, match.registration.forward)
                if partner.contrast_in(landed) > max(host.contrast_in(piece.outline) / 2, _TISSUE_CONTRAST):
                    yield replace(match, fixed_index=index, primary=False)
                    break
            else:
                affine = match.registration.affine
                pair = Pair(
                    piece, Section(partner.slide, shapely.transform(piece.outline, affine)), affine.zoom
                )
                if pair.likeness >= MIN_SHARING_LIKENESS:
                    yield Match(index, match.moving_index, pair.registration, pair.likeness, primary=False)
                    break
