"""The built-in model on real images that it never learned from."""

import cv2
import numpy as np
import pytest

from tests.nuclei.making import detect_all
from upright.nuclei import DEFAULT_THRESHOLD
from upright.nuclei.training.evaluation import evaluate
from upright.nuclei.training.labelled import read_labelled
from upright.slides import open_slide


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("consep", {"detection F1": 0.78, "Dice": 0.80, "PQ": 0.45}),
        ("tnbc", {"detection F1": 0.80}),
        ("brca-m2c", {"balanced class accuracy": 0.75, "share matched": 0.80}),
    ],
)
def test_accuracy(detector, shared, name, least):
    measures = evaluate(detector, read_labelled(shared / "data/nuclei" / name / "test"))
    assert not {measure: measures[measure] for measure in least if measures[measure] < least[measure]}


def index_of(detector, path, mpp=None):
    with open_slide(path, mpp) as slide:
        batches = detect_all(detector, slide)
    return 100 * np.concatenate([nuclei.positive("dab", DEFAULT_THRESHOLD) for nuclei in batches]).mean()


def test_two_scanners_give_one_ki_67_index(detector, shared):
    first, second = (
        index_of(detector, shared / f"data/slides/OS-2-{name}.ome.tif") for name in ("ndpi", "vsi")
    )
    assert first > 5
    assert abs(first - second) <= 3


@pytest.mark.parametrize("name", ["Bladder1", "Lung1"])
def test_the_index_is_near_that_of_the_labels(detector, shared, name):
    folder = shared / "data/nuclei/deepliif/test"
    blue, green, red = cv2.split((cv2.imread(folder / f"{name}.mask.png") > 127).view(np.uint8))
    positive, negative = (cv2.connectedComponents(plane & ~green)[0] - 1 for plane in (red, blue))
    assert abs(index_of(detector, folder / f"{name}.jpg", 0.25) - 100 * positive / (positive + negative)) <= 5
