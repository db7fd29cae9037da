"""Recognising a model's folder, and trying the model before it is installed."""

from collections.abc import Iterable
from pathlib import Path

from upright import nuclei, orientation
from upright.errors import InputError, ModelError
from upright.orientation import vit
from upright.runtime.folders import Folders
from upright.runtime.model_files import NETWORK_FILE, Progress
from upright.runtime.registry import Kind, SelfTest


def recognise(folder: Path) -> tuple[Kind, Iterable[Path]]:
    """The kind of model in a folder, and the files to install."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    if vit.is_model_folder(folder):
        return "orientation", vit.VitModel(folder).ensembles.files
    if nuclei.is_model_folder(folder):
        return "nuclei", folder.rglob("[!.]*")
    if (folder / NETWORK_FILE).is_file():
        return "orientation", folder.glob("[!.]*")
    raise ModelError(f"{folder}: holds neither a published model nor one written by `upright train`")


def check(kind: Kind, folder: Path, folders: Folders, progress: Progress) -> SelfTest:
    """Ready a draft for use and try it. Raises ModelError if it cannot be run at all."""
    progress(0, 0, "Self-test")
    if kind == "nuclei":
        from upright.nuclei import selftest as nuclei_test

        return nuclei_test.self_test(folder, folders)
    from upright.orientation.selftest import self_test
    from upright.orientation.vit.weights import replace_with_safetensors

    stains = ["H&E"]
    if vit.is_model_folder(folder):
        ensembles = vit.VitModel(folder).ensembles
        stains += ["IHC"] if ensembles.ihc != ensembles.he else []
        for member in ensembles.members:
            replace_with_safetensors(member)
    return self_test(orientation.load_model(folder), stains, progress)


def is_published_vit(folder: Path) -> bool:
    members = vit.VitModel(folder).ensembles.members if vit.is_model_folder(folder) else []
    return bool(members) and not any(member.config.upright_format for member in members)
