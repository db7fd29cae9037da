"""Read a model from a folder: one that Upright trained, one as its authors publish it, or several folds."""

from __future__ import annotations

import json
import tomllib
import zlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

from upright.errors import InputError, ModelError
from upright.nuclei.model import COMPACT, CONVNEXTS, MAX_VIEWS, NucleiModel, Rules
from upright.runtime.engine import has_cuda
from upright.runtime.files import fingerprint, replacing
from upright.runtime.model_files import BUILT_IN_WEIGHTS, NETWORK_FILE

BUILT_IN = BUILT_IN_WEIGHTS / "nuclei"
_SETTINGS = "nuclei.json"
_SETTINGS_FORMAT = 1
_PUBLISHED_SETTINGS = "params.toml"


@dataclass(frozen=True)
class DataSet:
    """What the published models take from the data set that they learned on."""

    learned_on: str
    mpp: float
    classes: tuple[str, ...]
    least_area: tuple[int, ...]
    greatest_area: tuple[int, ...]
    hole_area: int
    thresholds_file: str


DATA_SETS = {
    "lizard": DataSet(
        "colon",
        0.5,
        ("neutrophil", "epithelial", "lymphocyte", "plasma cell", "eosinophil", "connective", "mitosis"),
        (30, 30, 20, 20, 30, 30, 15),
        (5000,) * 7,
        32,
        "liz_test_param_dict.json",
    ),
    "pannuke": DataSet(
        "19 tissues, skin among them",
        0.25,
        ("neoplastic", "inflammatory", "connective", "dead", "epithelial"),
        (10,) * 5,
        (20000, 20000, 20000, 3000, 10000),
        128,
        "pannuke_test_param_dict.json",
    ),
    "puma10": DataSet(
        "melanoma",
        0.23,
        (
            *("endothelium", "plasma cell", "stroma", "tumour", "histiocyte"),
            *("apoptosis", "epithelium", "melanophage", "neutrophil", "lymphocyte"),
        ),
        (10,) * 10,
        (20000,) * 10,
        128,
        "puma_test_param_dict.json",
    ),
}


def is_model_folder(folder: Path) -> bool:
    return bool(_members(folder))


def load_model(folder: Path | None, views: int | None = None) -> NucleiModel:
    """The model in `folder`, or the built-in one. Its network is not loaded.

    By default a ConvNeXt takes four test-time views on a GPU; all else takes one.
    """
    if views is not None and not 1 <= views <= MAX_VIEWS:
        raise InputError(f"the number of views must be from 1 to {MAX_VIEWS}, not {views}")
    model = read_model(folder) if folder else replace(read_model(BUILT_IN), name="built-in")
    return replace(model, views=views or (4 if model.architecture != COMPACT and has_cuda() else 1))


def read_model(folder: Path) -> NucleiModel:
    members = [_read_member(member) for member in _members(folder)]
    if not members:
        raise ModelError(f"{folder}: not a nuclei model; it holds no {_SETTINGS} or {_PUBLISHED_SETTINGS}")
    if len({(member.architecture, member.classes, member.mpp) for member in members}) > 1:
        raise ModelError(f"{folder}: the models of an ensemble must share network, classes and pixel size")
    rules = replace(
        members[0].rules,
        foreground=tuple(np.mean([member.rules.foreground for member in members], axis=0).tolist()),
        seed=tuple(np.mean([member.rules.seed for member in members], axis=0).tolist()),
    )
    return replace(
        members[0],
        name=folder.resolve().name,
        weights=tuple(member.weights[0] for member in members),
        weights_key=fingerprint(*sorted(member.weights_key for member in members)),
        rules=rules,
    )


def weights_file(folder: Path, architecture: str) -> Path:
    """Where a model that Upright trained keeps its weights."""
    return folder / (NETWORK_FILE if architecture == COMPACT else "network.pt")


def write_settings(folder: Path, model: NucleiModel) -> None:
    settings = {name: getattr(model, name) for name in ("architecture", "classes", "mpp", "learned_on")}
    with replacing(folder / _SETTINGS) as draft:
        text = json.dumps({"format": _SETTINGS_FORMAT, **settings, "rules": asdict(model.rules)}, indent=1)
        draft.write_text(text + "\n", encoding="utf-8")


def _members(folder: Path) -> list[Path]:
    def holds_settings(path: Path) -> bool:
        return (path / _SETTINGS).is_file() or (path / _PUBLISHED_SETTINGS).is_file()

    return [folder] if holds_settings(folder) else sorted(filter(holds_settings, folder.glob("[!.]*")))


def _read_member(folder: Path) -> NucleiModel:
    try:
        model = _read_trained(folder) if (folder / _SETTINGS).is_file() else _read_published(folder)
    except OSError as error:
        raise ModelError(f"{error.filename}: {error.strerror}") from error
    except KeyError as error:
        raise ModelError(f"{folder}: the model's settings lack {error}") from error
    except (ValueError, TypeError) as error:
        raise ModelError(f"{folder}: the model's settings cannot be read: {error}") from error
    rules = model.rules
    if model.architecture not in (COMPACT, *CONVNEXTS):
        raise ModelError(f"{folder}: unknown network {model.architecture}; known: {', '.join(CONVNEXTS)}")
    if {*map(len, (rules.foreground, rules.seed, rules.least_area, rules.greatest_area))} != {
        len(model.classes)
    }:
        raise ModelError(f"{folder}: needs one threshold for each of its {len(model.classes)} classes")
    if not all(0 <= threshold < 1 for threshold in rules.foreground + rules.seed):
        raise ModelError(f"{folder}: thresholds must lie between 0 and 1")
    if not 0.1 <= model.mpp <= 1:
        raise ModelError(f"{folder}: its pixel size, {model.mpp} µm, is not between 0.1 and 1")
    return model


def _read_trained(folder: Path) -> NucleiModel:
    settings = json.loads((folder / _SETTINGS).read_bytes())
    if settings["format"] != _SETTINGS_FORMAT:
        raise ModelError(f"{folder}: written by another version of Upright (format {settings['format']})")
    weights, rules = weights_file(folder, settings["architecture"]), settings["rules"]
    return NucleiModel(
        name=folder.name,
        architecture=settings["architecture"],
        weights=(weights,),
        weights_key=weights_key(weights),
        classes=tuple(map(str, settings["classes"])),
        mpp=float(settings["mpp"]),
        rules=Rules(
            tuple(map(float, rules["foreground"])),
            tuple(map(float, rules["seed"])),
            tuple(map(int, rules["least_area"])),
            tuple(map(int, rules["greatest_area"])),
            int(rules["hole_area"]),
        ),
        learned_on=str(settings["learned_on"]),
    )


def _read_published(folder: Path) -> NucleiModel:
    settings = tomllib.loads((folder / _PUBLISHED_SETTINGS).read_text(encoding="utf-8-sig"))
    # The melanoma model's own name for its data set is not documented, but it alone has ten classes.
    name = "puma10" if settings["out_channels_cls"] == 11 else settings["dataset"]
    if name not in DATA_SETS:
        raise ModelError(f"{folder}: unknown data set {name}; known: {', '.join(DATA_SETS)}")
    data_set = DATA_SETS[name]
    foreground, seed = _thresholds(folder / data_set.thresholds_file)
    if name == "lizard":
        mitosis_foreground, mitosis_seed = _thresholds(folder / "mit_test_param_dict.json")
        foreground, seed = foreground[:-1] + mitosis_foreground[-1:], seed[:-1] + mitosis_seed[-1:]
    weights = folder / "train" / "best_model.pt"
    weights = weights if weights.is_file() else weights.with_suffix("")
    return NucleiModel(
        name=folder.name,
        architecture=str(settings["encoder"]).partition(".")[0],
        weights=(weights,),
        weights_key=weights_key(weights),
        classes=data_set.classes,
        mpp=data_set.mpp,
        rules=Rules(foreground, seed, data_set.least_area, data_set.greatest_area, data_set.hole_area),
        learned_on=data_set.learned_on,
    )


def _thresholds(path: Path) -> tuple[tuple[float, ...], tuple[float, ...]]:
    found = json.loads(path.read_bytes())
    return tuple(map(float, found["best_fg_f1"])), tuple(map(float, found["best_seed_f1"]))


def weights_key(path: Path, blocks: int = 16, block_size: int = 1 << 17) -> str:
    """Checkpoints run to gigabytes. The last block holds a checksum of every tensor in a PyTorch archive.

    It names cached nuclei, which may have taken days, so it must not change.
    """
    size = path.stat().st_size
    samples = []
    with path.open("rb") as file:
        for start in np.linspace(0, max(0, size - block_size), blocks):
            file.seek(int(start))
            samples.append(zlib.crc32(file.read(block_size)))
    return fingerprint(size, *samples)
