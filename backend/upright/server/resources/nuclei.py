"""Nuclei: binary tiles, counts, whole-region jobs and exports."""

from typing import Annotated, Literal

import msgspec
from flask import Response

from upright.api.events import Job
from upright.api.nuclei import SlideNuclei, slide_nuclei
from upright.errors import NotFoundError
from upright.nuclei import DEFAULT_THRESHOLD, Chromogen, NucleiModel
from upright.nuclei.counts import Counts, count
from upright.server.downloads import download
from upright.server.responses import cacheable
from upright.server.routing import Resource, live
from upright.server.shapes import GeoJSON, read_geometry

resource = Resource("nuclei")

BINARY = "application/octet-stream"
_NUCLEI = "/api/slides/<slide_id>/nuclei"


class Legend(msgspec.Struct):
    name: str
    classes: tuple[str, ...]
    learned_on: str
    note: str

    @classmethod
    def of(cls, model: NucleiModel) -> "Legend":
        return cls(model.name, model.classes, model.learned_on, model.note)


class Manifest(msgspec.Struct):
    key: str
    model: Legend
    chunk_size: float
    columns: int
    rows: int
    done: list[tuple[int, int]]
    tiles: str
    default_threshold: int


class Scoring(msgspec.Struct, kw_only=True):
    chromogen: Chromogen | None = None
    threshold: Annotated[int, msgspec.Meta(ge=0, le=255)] = DEFAULT_THRESHOLD


class CountedArea(Scoring):
    geometry: GeoJSON


class Area(msgspec.Struct):
    geometry: GeoJSON


class Export(Scoring):
    section: int | None = None


@resource.on("GET", _NUCLEI)
def manifest(slide_id: str) -> Manifest:
    """The model, its grid of chunks and those that are computed; 422 if it declines this slide."""
    store = live().adopt_nuclei(slide_id).store
    tiles = f"api/slides/{slide_id}/nuclei/{store.key}"
    grid = store.chunk_size, store.columns, store.rows
    return Manifest(store.key, Legend.of(store.model), *grid, sorted(store.done()), tiles, DEFAULT_THRESHOLD)


@resource.on(
    "GET",
    f"{_NUCLEI}/<key>/<int(max=1000000):column>_<int(max=1000000):row>.<any(outlines, centres):detail>",
    BINARY,
)
def tile(slide_id: str, key: str, column: int, row: int, detail: Literal["outlines", "centres"]) -> Response:
    """One chunk's nuclei, as `outlines` or `centres`; 404 until it is computed."""
    content = _nuclei(slide_id, key).store.tile((column, row), detail == "outlines")
    if content is None:
        raise NotFoundError("These nuclei are not computed yet")
    return cacheable(content, BINARY)


@resource.on("GET", f"{_NUCLEI}/<key>/density", BINARY)
def density(slide_id: str, key: str, query: Scoring) -> Response:
    """Counts by cell and class over the whole slide; with a `chromogen`, of negative and positive."""
    counts = _nuclei(slide_id, key).store.density(query.chromogen, query.threshold)
    return cacheable(counts, BINARY, for_ever=False)


@resource.on("POST", f"{_NUCLEI}/counts")
def counts(slide_id: str, body: CountedArea) -> Counts:
    """The computed nuclei whose centres lie in an outline."""
    return count(_nuclei(slide_id).store, read_geometry(body.geometry), body.chromogen, body.threshold)


@resource.on("POST", f"{_NUCLEI}/jobs")
def compute(slide_id: str, body: Area) -> Job:
    """Compute all the nuclei in an outline."""
    return live().nuclei.compute(_nuclei(slide_id), read_geometry(body.geometry))


@resource.on("GET", f"{_NUCLEI}/export.<any(geojson, csv, parquet):suffix>", BINARY)
def export(slide_id: str, suffix: str, query: Export) -> Response:
    """A section's nuclei, or the slide's, as `geojson`, `csv` or `parquet`; 409 unless all are computed."""
    nuclei = _nuclei(slide_id)
    region = None if query.section is None else live().library.section(slide_id, query.section).geometry
    return download(
        f"nuclei.{suffix}", BINARY, lambda path: nuclei.export(path, region, query.chromogen, query.threshold)
    )


def _nuclei(slide_id: str, key: str | None = None) -> SlideNuclei:
    nuclei = slide_nuclei(live().lab, live().library.record(slide_id))
    if key not in (None, nuclei.store.key):
        raise NotFoundError("These nuclei are from another model or pixel size")
    return nuclei
