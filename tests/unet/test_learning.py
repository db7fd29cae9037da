import numpy as np
import pytest
import torch

from tests.unet.squares import dark_squares
from upright.errors import InputError, ModelError
from upright.runtime.model_files import NETWORK_FILE
from upright.unet import Recipe, loop
from upright.unet.augment import flipped, recoloured
from upright.unet.lessons import Task
from upright.unet.network import MapNetwork
from upright.unet.trained import TrainedNetwork


class StoppedError(Exception):
    pass


DARKNESS = Task(
    dark_squares,
    lambda samples, _numbers: (samples[:, :3], samples[:, 3:, ::8, ::8]),
    lambda maps, truth: {"dark": torch.nn.functional.binary_cross_entropy_with_logits(maps, truth)},
)


def test_a_stopped_run_resumes_learns_and_leaves_a_network_that_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", -1)
    recipe, notes = Recipe(steps=30, batch=4, rate=3e-3), []

    def stop_at_third(_done, _total, note):
        if note.startswith("step 3,"):
            raise StoppedError

    def fit(recipe, progress):
        torch.manual_seed(0)
        loop.fit(MapNetwork(1, fine=False), DARKNESS, recipe, tmp_path, progress)

    with pytest.raises(StoppedError):
        fit(recipe, stop_at_third)
    with pytest.raises(InputError, match="other settings"):
        fit(Recipe(steps=30, seed=1), stop_at_third)
    monkeypatch.undo()
    fit(recipe, lambda _done, _total, note: notes.append(note))

    with pytest.raises(InputError, match="already holds a trained network"):
        fit(recipe, stop_at_third)
    assert notes[0].startswith("step 3,")
    assert [path.name for path in tmp_path.iterdir()] == [NETWORK_FILE]
    sample = dark_squares(np.random.default_rng(99), None)[0][0]
    [found] = TrainedNetwork(tmp_path, 1, "i8")(sample[..., :3])
    assert ((found > 0) == (sample[::8, ::8, 3] > 0)).mean() > 0.9
    with pytest.raises(ModelError, match="some other task"):
        TrainedNetwork(tmp_path, 6)(sample[..., :3])


def test_a_vector_is_flipped_with_its_picture():
    torch.manual_seed(0)
    picture = torch.zeros(1, 1, 5, 5)
    picture[0, 0, 1, 4] = 1
    seen = set()
    for _ in range(60):
        turned, signs = flipped(picture)
        vectors = signs * torch.tensor([2.0, -1.0])
        x, y = vectors[0].int().tolist()
        assert turned[0, 0, 2 + y, 2 + x] == 1
        seen.add((x, y))
    assert len(seen) == 4


def test_recolouring_changes_tissue_and_leaves_white_glass_white():
    torch.manual_seed(0)
    pictures = torch.ones(8, 3, 96, 96)
    pictures[..., :20, :20] = torch.tensor([0.8, 0.4, 0.7])[:, None, None]
    changed = recoloured(pictures)
    assert changed[..., 30:, 30:].min() > 0.999
    assert changed[..., 10, 10].std(dim=0).min() > 0.01


def test_another_file_is_refused_as_an_encoder(tmp_path):
    (tmp_path / "other.safetensors").write_bytes(b"not weights")
    with pytest.raises(ModelError, match="ResNet-18"):
        MapNetwork(1, fine=False).load_encoder(tmp_path / "other.safetensors")
