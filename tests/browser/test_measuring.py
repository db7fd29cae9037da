import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.pictures import angle_of, epidermis_depth, grey, offset
from tests.browser.screen import decoded
from upright.geometry import View, angle_between
from upright.slides import open_slide


@pytest.fixture
def he(lab):
    return lab.case("S27-00001")["slides"][0]


@pytest.fixture
def screen(look, lab, he):
    """At 2×, where a pixel of the screen is 5 µm."""
    opened = look(lab)
    opened.view(he, he["sections"][0])
    opened.press("2")
    opened.rest()
    return opened


def saved(screen, slide, count):
    expect(screen.page.locator(".saving")).to_have_count(0)
    annotations = screen.served.annotations(slide)
    assert len(annotations) == count
    return {annotation["kind"]: annotation for annotation in annotations}


def test_measurements_are_true_in_a_turned_view(screen, he):
    at = screen.off_centre
    screen.press("r")
    screen.drag(at(-300, 0), at(-180, 160))
    screen.press("m")
    screen.page.mouse.click(*at(200, 0))
    screen.page.mouse.click(*at(260, 0))
    screen.press("a")
    screen.drag(at(200, 50), at(300, 50), at(300, 150), at(200, 150))
    screen.press("x")
    for right, down in ((0, 80), (90, 170), (-90, -10), (20, 100), (20, 100), (115, 80)):
        screen.page.mouse.click(*at(right, down))
    screen.press("d")
    screen.drag(at(-100, -200), at(0, -200))
    screen.page.mouse.click(*at(50, -28))
    screen.page.get_by_label("at least").check()
    values = {kind: annotation["value"] for kind, annotation in saved(screen, he, 5).items()}
    assert values == pytest.approx(
        {"ruler": 1, "margin": 0.3, "area": 0.25, "mitoses": 2, "breslow": 0.86}, abs=1e-3
    )

    screen.drag(at(50, -28), at(50, -98))
    screen.press("k")
    expect(screen.page.locator("section", has_text="Greatest thickness")).to_contain_text(
        "Breslow at least 0.5 mm"
    )
    screen.button("Summary").click()
    sheet = screen.page.get_by_role("article")
    expect(sheet).to_contain_text("Breslow at least 0.5 mm")
    expect(sheet.locator("canvas")).to_have_count(5)
    screen.until(lambda: grey(decoded(sheet.locator("canvas").first.screenshot())).std() > 15)
    screen.page.emulate_media(media="print")
    assert "S27" not in screen.page.locator("body").inner_text() + screen.page.title()
    screen.page.emulate_media(media="screen")
    screen.page.get_by_label("Include case and file names").check()
    expect(sheet).to_contain_text(he["name"])


def test_annotations_are_undone_exported_and_imported(screen, he):
    text = "<img src=x> naevus"
    screen.press("v")
    screen.drag(screen.off_centre(100, 100), screen.off_centre(0, 0))
    screen.press("e")
    screen.page.mouse.click(*screen.off_centre(-100, 0))
    expect(screen.page.get_by_label("Text")).to_be_focused()
    screen.page.keyboard.type(text)
    screen.press("Enter", "k")
    assert saved(screen, he, 2)["note"]["text"] == text
    expect(screen.page.locator(".annotations")).to_contain_text(text)
    with screen.page.expect_download() as download:
        screen.button("Export").click()
    assert len(json.loads(download.value.path().read_text())["features"]) == 2

    screen.press("Delete")
    saved(screen, he, 1)
    screen.press("Control+z")
    assert saved(screen, he, 2)["note"]["text"] == text
    screen.press(*["Control+z"] * 3)
    saved(screen, he, 0)
    screen.page.locator("input[type=file]").set_input_files(download.value.path())
    expect(screen.page.locator(".annotations li")).to_have_count(2)
    assert saved(screen, he, 2)["arrow"]["points"][1] == pytest.approx(screen.centre(), abs=3)


def test_edits_outlast_a_server_that_goes_away(screen, lab, he):
    lab.stop()
    try:
        expect(screen.page.locator(".outage")).to_contain_text("does not answer")
        screen.press("r")
        screen.drag(screen.off_centre(0, 0), screen.off_centre(100, 0))
        screen.press("]")
        expect(screen.page.locator(".outage")).to_contain_text("Unsaved edits are kept: 2")
    finally:
        lab.start()
    expect(screen.page.locator(".outage")).to_have_count(0)
    assert saved(screen, he, 1)["ruler"]["value"] == pytest.approx(0.5, abs=1e-3)
    assert lab.slide(he)["sections"][0]["angle_source"] == "user"


def test_edits_outlast_a_reload_while_the_server_is_away(screen, lab, he):
    screen.page.on("dialog", lambda dialog: dialog.accept())
    address = screen.page.url
    lab.stop()
    try:
        screen.press("r")
        screen.drag(screen.off_centre(0, 0), screen.off_centre(100, 0))
        screen.press("}", "i")
        expect(screen.page.locator(".outage")).to_contain_text("Unsaved edits are kept: 2")
        screen.page.get_by_label("This is control tissue").click()
        expect(screen.page.locator(".outage")).to_contain_text("Unsaved edits are kept: 3")
        screen.page.goto("about:blank")
    finally:
        lab.start()
    screen.page.goto(address)
    screen.until(lambda: lab.slide(he)["sections"][0]["control"])
    saved(screen, he, 1)
    screen.rest()
    turned = he["sections"][0]["view_angle"] + 90
    assert angle_between(lab.slide(he)["sections"][0]["view_angle"], turned) < 0.01
    assert angle_between(angle_of(screen.to_screen()), turned) < 0.01
    assert screen.page.evaluate("Object.keys(localStorage)") == []


def test_a_snapshot_holds_every_pane_and_no_name_unless_asked(screen):
    screen.press("c")
    expect(screen.page.locator(".pane")).to_have_count(2)
    screen.rest()
    panes = [grey(screen.pixels(index)) for index in range(2)]
    written = screen.page.evaluate_handle("""() => {
      const [texts, { prototype }] = [[], CanvasRenderingContext2D];
      const { fillText } = prototype;
      prototype.fillText = function (text, ...at) { texts.push(text); fillText.call(this, text, ...at); };
      return texts;
    }""")
    screen.press("s")
    screen.until(written.json_value)
    assert written.json_value() == ["H&E · A1 · 2×", "500 µm", "SOX10 · A1 · 2× · mirrored", "500 µm"]
    screen.page.get_by_label("Case name").check()
    screen.until(lambda: "S27-00001 · H&E · A1 · 2×" in written.json_value())
    with screen.page.expect_download() as download:
        screen.button("Save PNG").click()
    assert download.value.suggested_filename == "snapshot.png"
    picture, width = grey(decoded(download.value.path().read_bytes())), panes[0].shape[1]
    for pane, half in zip(panes, (picture[:, :width], picture[:, -width:]), strict=True):
        shift, likeness = offset(pane[60:-135], half[60:-135])
        assert np.abs(shift).max() <= 1
        assert likeness > 0.95


def test_a_section_is_saved_as_a_calibrated_upright_slide(screen, he, tmp_path):
    screen.press("i")
    with screen.page.expect_download() as download:
        screen.button("Section as OME-TIFF").click()
    path = tmp_path / download.value.suggested_filename
    download.value.save_as(path)
    with open_slide(path) as section:
        assert section.mpp == pytest.approx(he["mpp"])
        assert epidermis_depth(section.read(View.of_box(section.bounds, 6))) < 0.3
