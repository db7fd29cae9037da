import json
from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest
import timm
import torch
from click.testing import CliRunner
from safetensors.torch import save_file

from tests.nuclei.making import maps_of, outlined
from upright.cli import program
from upright.errors import InputError, ModelError
from upright.nuclei import load_model
from upright.nuclei.model_folders import BUILT_IN
from upright.nuclei.networks import FIRST_CLASS
from upright.nuclei.training import crops
from upright.nuclei.training.chance import Chance
from upright.nuclei.training.imagenet import load_encoder
from upright.nuclei.training.labelled import BROAD_CLASSES, hold_out, read_labelled
from upright.nuclei.training.losses import Balance, label_loss
from upright.nuclei.training.scores import Scores
from upright.nuclei.training.teacher import Teacher
from upright.runtime.eight_bits import RANGES_NOTE


def discs(side=96):
    """A picture of dark discs, and their labels."""
    instances = np.zeros((side, side), np.uint16)
    for label, (x, y) in enumerate(np.mgrid[12:side:24, 12:side:24].reshape(2, -1).T.tolist(), 1):
        cv2.circle(instances, (x, y), 5, label, -1)
    return np.where(instances[..., None], (80, 50, 140), (235, 180, 210)).astype(np.uint8), instances


def labelled_folder(folder, images=2, **arrays):
    folder.mkdir(exist_ok=True)
    pixels, instances = discs()
    for number in range(images):
        cv2.imwrite(folder / f"{number}.png", pixels[..., ::-1])
        np.savez(
            folder / f"{number}.npz", **(arrays or {"instances": instances, "classes": 2 * (instances > 0)})
        )
    return folder


def draw(images):
    torch.manual_seed(0)
    source = crops.CropSource(images, BROAD_CLASSES, 0.5, Chance(4, torch.device("cpu")))
    return source.draw(64), source.class_weights


def test_training_learns_and_its_folder_is_scored(tmp_path, folders):
    labelled, out = labelled_folder(tmp_path / "labelled"), tmp_path / "model"
    options = [str(labelled), "--mpp", "0.5", "--data-dir", str(tmp_path)]
    training = ["train", "nuclei", *options, "-o", str(out), "--steps", "40", "--batch-size", "2"]
    CliRunner().invoke(program, training, catch_exceptions=False)
    assert load_model(out).classes == BROAD_CLASSES
    result = CliRunner().invoke(program, ["evaluate", "nuclei", *options, "--model", str(out), "--json"])
    assert json.loads(result.stdout)[str(labelled)]["detection F1"] > 0.9
    assert "is there already" in str(CliRunner().invoke(program, training).exception)


def test_no_steps_fit_a_trained_model_to_eight_bits_and_keep_its_thresholds(tmp_path, model):
    labelled, out = labelled_folder(tmp_path / "labelled"), tmp_path / "model"
    command = ["train", "nuclei", str(labelled), "--mpp", "0.5", "--data-dir", str(tmp_path), "-o", str(out)]
    command += ["--steps", "0", "--batch-size", "2"]
    assert "give --start-from" in str(CliRunner().invoke(program, command).exception)
    CliRunner().invoke(program, [*command, "--start-from", str(BUILT_IN)], catch_exceptions=False)
    assert load_model(out).rules == model.rules
    assert [note.key for note in onnx.load(out / "network.onnx").metadata_props] == [RANGES_NOTE]


def test_targets_follow_the_warped_picture(tmp_path):
    drawn, _ = draw(read_labelled(labelled_folder(tmp_path), 0.5))
    dark = drawn.pixels[:, :1] < 0.62
    assert (dark == drawn.nuclei).float().mean() > 0.98
    assert ((drawn.classes == 2) == drawn.nuclei).all()
    lengths = drawn.vectors.norm(dim=1, keepdim=True)
    assert (
        lengths[drawn.shapes == crops.BOUNDARY].mean() > 1.5 * lengths[drawn.shapes == crops.INTERIOR].mean()
    )


def test_a_nucleus_without_a_dot_is_not_taught_as_background(tmp_path):
    drawn, class_weights = draw(read_labelled(labelled_folder(tmp_path, points=[(36, 36)], classes=[1]), 0.5))
    dark = drawn.pixels[:, :1] < 0.4
    assert (drawn.shapes == crops.BACKGROUND).any()
    assert not (drawn.shapes[dark] == crops.BACKGROUND).any()
    outputs = torch.randn(4, FIRST_CLASS + 5, 64, 64, requires_grad=True)
    label_loss(outputs, drawn, class_weights, Balance(0.5)).backward()
    unlabelled = (drawn.shapes == crops.ANY_SHAPE) & (drawn.classes == crops.ANY_CLASS)
    assert (outputs.grad * unlabelled).abs().max() < 1e-9 < outputs.grad.abs().max()


def test_the_published_array_layouts_are_read(tmp_path):
    pixels, instances = discs()
    masks = np.zeros((1, 96, 96, 6))
    masks[0, ..., 0], masks[0, ..., 3] = instances == 1, instances == 2  # Each class may count from one.
    files = {
        "lizard/images.npy": pixels[None],
        "lizard/labels.npy": np.dstack([instances, 3 * (instances > 0)])[None],
        "pannuke/images/fold1/images.npy": pixels[None].astype(float),
        "pannuke/masks/fold1/masks.npy": masks,
    }
    for name, array in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, array)
    [lizard], [pannuke] = read_labelled(tmp_path / "lizard"), read_labelled(tmp_path / "pannuke")
    assert (lizard.collection.mpp, lizard.classes) == (0.5, ("lymphocyte",) * 16)
    assert (pannuke.collection.mpp, pannuke.classes) == (0.25, ("neoplastic", "dead"))
    assert pannuke.centres.tolist() == [[12.5, 12.5], [12.5, 36.5]]


@pytest.mark.parametrize(
    ("arrays", "mpp", "message"),
    [
        ({}, None, "--mpp"),
        ({"mask": [1]}, 0.5, "neither"),
        ({"instances": np.zeros((5, 5), int)}, 0.5, "differ in size"),
        ({"points": [(1, 1)], "classes": [9]}, 0.5, "between 1 and 4"),
    ],
)
def test_bad_labels_are_explained(tmp_path, arrays, mpp, message):
    with pytest.raises(InputError, match=message):
        read_labelled(labelled_folder(tmp_path, **arrays), mpp)


def test_an_encoder_takes_timms_weights_and_no_others(tmp_path):
    whole, path = timm.create_model("convnextv2_atto"), tmp_path / "model.safetensors"
    save_file(whole.state_dict(), path)
    encoder = timm.create_model("convnextv2_atto", features_only=True)
    load_encoder(encoder, path, "convnextv2_atto")
    assert torch.equal(encoder.stages_3.blocks[0].conv_dw.weight, whole.stages[3].blocks[0].conv_dw.weight)
    with pytest.raises(ModelError, match="resnet18; it lacks"):
        Teacher(4, path)


def test_no_patient_is_on_both_sides(tmp_path):
    [image] = read_labelled(labelled_folder(tmp_path, images=1), 0.5)
    training, held_out = hold_out(
        [replace(image, patient=str(number % 5)) for number in range(20)], 0.3, seed=1
    )
    assert (len(training), len(held_out)) == (12, 8)
    assert not {image.patient for image in training} & {image.patient for image in held_out}


def test_scores_count_what_is_missed_and_misnamed(tmp_path):
    [image] = read_labelled(labelled_folder(tmp_path, images=1), 0.5)
    scores = Scores(BROAD_CLASSES)
    scores.add(image, [outlined(maps_of(image.instances > 8, image.instances > 10))])
    expected = {"share matched": 0.5, "precision": 1, "detection F1": 2 / 3, "Dice": 2 / 3, "PQ": 2 / 3}
    expected |= {"balanced class accuracy": 0.75, "mPQ": (12 / 22 + 0) / 2}
    assert {name: scores.measures()[name] for name in expected} == pytest.approx(expected, abs=0.03)
