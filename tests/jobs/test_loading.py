from upright.jobs import loaded
from upright.jobs.loaded import ModelRef
from upright.jobs.section_tasks import LoadBuiltIns
from upright.jobs.task import run_task
from upright.orientation.selftest import MPP, turned_example
from upright.runtime.folders import Folders
from upright.slides import slide_from_pixels
from upright.unet import trained


def test_after_loading_the_first_slide_opens_no_network(tmp_path, monkeypatch):
    folders = Folders.choose(tmp_path)
    run_task(LoadBuiltIns(), folders)
    assert not folders.results.exists()

    monkeypatch.delattr(trained, "open_network")
    slide = slide_from_pixels(turned_example(0, 40)[0], MPP)
    outline = loaded.finder(ModelRef(), folders).find(slide)[0].geometry
    [answer] = loaded.orientation_model(ModelRef(), folders).predict(slide, [outline], None)
    assert answer.confident
