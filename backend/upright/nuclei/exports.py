"""Write nuclei as QuPath GeoJSON, GeoParquet or CSV, a batch at a time."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import shapely
from numpy.typing import NDArray

from upright.errors import InputError
from upright.nuclei.chromogens import DEFAULT_THRESHOLD, WHOLE_SHARE, Chromogen
from upright.nuclei.model import NucleiModel
from upright.nuclei.records import Nuclei
from upright.runtime.files import replacing
from upright.slides.tables import inert_cell

_FORMAT = 1
_DECIMALS = 2  # QuPath snaps to 0.01 px, and refuses what that makes invalid.
_ROW_GROUP = 50_000

About = dict[str, Any]


@dataclass(frozen=True)
class _Rows:
    polygons: NDArray[np.object_]
    columns: dict[str, NDArray[Any]]


def export(
    batches: Iterable[Nuclei],
    path: Path,
    model: NucleiModel,
    mpp: float,
    chromogen: Chromogen | None = None,
    threshold: int = DEFAULT_THRESHOLD,
) -> int:
    """Write the format that the suffix names, whole or not at all, and return how many nuclei it holds.

    With a `chromogen`, the classes are "positive" and "negative".
    """
    write = _WRITERS.get(path.suffix.lower())
    if write is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    if path.is_dir():
        raise InputError(f"{path}: is a folder")
    about = {"format": _FORMAT, "model": model.name, "note": model.note, "mpp": mpp}
    if chromogen:
        about |= {"chromogen": chromogen, "threshold": round(threshold / WHOLE_SHARE, 3)}
    total = 0

    def described(nuclei: Nuclei) -> _Rows:
        nonlocal total
        total += len(nuclei)
        polygons, (x, y) = _valid_polygons(nuclei), nuclei.centres.round(_DECIMALS).T
        columns = {"x": x, "y": y, "class": np.array(model.classes)[nuclei.classes]}
        columns["area_um2"] = (shapely.area(polygons) * mpp**2).round(2)
        if chromogen:
            columns["class"] = np.where(nuclei.positive(chromogen, threshold), "positive", "negative")
            columns[f"{chromogen}_share"] = (nuclei.shares(chromogen) / WHOLE_SHARE).round(3)
        return _Rows(polygons, columns)

    with replacing(path) as draft:
        write(draft, described(Nuclei.none()), map(described, filter(len, batches)), about)
    return total


def _valid_polygons(nuclei: Nuclei) -> NDArray[np.object_]:
    polygons = nuclei.polygons(_DECIMALS)
    for index in np.flatnonzero(~shapely.is_valid(polygons)):
        parts = shapely.get_parts(
            shapely.set_precision(shapely.make_valid(polygons[index]).buffer(0.05), 10**-_DECIMALS)
        )
        polygons[index] = shapely.Polygon(max(parts, key=lambda part: part.area).exterior)
    return polygons


def _write_geojson(path: Path, template: _Rows, batches: Iterator[_Rows], about: About) -> None:
    measured = [name for name in template.columns if name not in ("x", "y", "class")]
    with path.open("wb") as file:
        file.write(b'{"type":"FeatureCollection","upright":%b,"features":[\n' % msgspec.json.encode(about))
        for number, rows in enumerate(batches):
            geometries, names = shapely.to_geojson(rows.polygons), rows.columns["class"].tolist()
            values = zip(*(rows.columns[name].tolist() for name in measured), strict=True)
            features = [
                {
                    "type": "Feature",
                    "geometry": msgspec.Raw(geometry),
                    "properties": {
                        "objectType": "detection",
                        "classification": {"name": name},
                        "measurements": dict(zip(measured, numbers, strict=True)),
                    },
                }
                for geometry, name, numbers in zip(geometries, names, values, strict=True)
            ]
            file.write((b",\n" if number else b"") + msgspec.json.encode(features)[1:-1])
        file.write(b"\n]}\n")


def _write_parquet(path: Path, template: _Rows, batches: Iterator[_Rows], about: About) -> None:
    import pyarrow
    from pyarrow import parquet

    def as_table(rows: _Rows) -> Any:
        return pyarrow.table(
            {**rows.columns, "geometry": pyarrow.array(shapely.to_wkb(rows.polygons), "binary")}
        )

    # A null "crs" says that these are not degrees on the Earth.
    geometry = {"encoding": "WKB", "geometry_types": ["Polygon"], "crs": None}
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": geometry}}
    schema = as_table(template).schema.with_metadata({"geo": json.dumps(geo), "upright": json.dumps(about)})
    with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        waiting = schema.empty_table()
        for rows in batches:
            waiting = pyarrow.concat_tables([waiting, as_table(rows)])
            if len(waiting) >= _ROW_GROUP:
                writer.write_table(waiting)
                waiting = schema.empty_table()
        if len(waiting):
            writer.write_table(waiting)


def _write_csv(path: Path, template: _Rows, batches: Iterator[_Rows], about: About) -> None:
    source = f"Model {about['model']}. {about['note']}"
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*template.columns, "model"])
        for rows in batches:
            names, places = np.unique(rows.columns["class"], return_inverse=True)
            rows.columns["class"] = np.array([inert_cell(name) for name in names.tolist()])[places]
            writer.writerows(
                (*row, source) for row in zip(*(c.tolist() for c in rows.columns.values()), strict=True)
            )


_WRITERS: dict[str, Callable[[Path, _Rows, Iterator[_Rows], About], None]] = {
    ".geojson": _write_geojson,
    ".parquet": _write_parquet,
    ".csv": _write_csv,
}
