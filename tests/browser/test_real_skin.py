import cv2
import numpy as np
import pytest
from playwright.sync_api import expect
from shapely import Point
from shapely.geometry import shape

from tests.browser.pictures import angle_of, assert_nuclei_sit_on_nuclei, assert_shows, epidermis_depth
from tests.browser.screen import decoded
from tests.browser.serving import Served
from upright.geometry import angle_between
from upright.slides.tables import read_table


@pytest.fixture(scope="module")
def path(shared):
    return shared / "data/skin/morphea_HE.tif"


@pytest.fixture(scope="module")
def morphea(path, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("morphea"), "serve", path) as served:
        yield served


def test_three_sections_show_upright(look, morphea, path):
    truth = [row for row in read_table(path.with_name("sections.csv")) if row.text("file") == path.name]
    screen = look(morphea)
    screen.page.get_by_role("link", name="morphea").click()
    cards = screen.page.locator(".piece:not(.fragment)", has_text="Section ")
    expect(cards).to_have_count(3, timeout=120_000)
    sections = [section for section in morphea.case()["slides"][0]["sections"] if not section["fragment"]]
    for number, (row, section) in enumerate(zip(truth, sections, strict=True)):
        assert shape(section["geometry"]).contains(Point(row.number("x"), row.number("y")))
        thumbnail = cards.nth(number).locator("img")
        thumbnail.evaluate("image => image.decode()")
        assert epidermis_depth(decoded(thumbnail.screenshot())) < 0.15
        thumbnail.click()
        screen.rest()
        assert angle_between(angle_of(screen.to_screen()), row.number("angle")) <= 10
        assert shape(section["geometry"]).contains(Point(screen.centre()))
        assert epidermis_depth(screen.pixels()) < 0.15
        assert_shows(screen, path)
        screen.page.go_back()


def test_outlines_sit_on_the_nuclei_at_20x_in_the_turned_view(look, morphea, path):
    (slide,) = morphea.case()["slides"]
    screen = look(morphea)
    screen.view(slide, next(section for section in slide["sections"] if not section["fragment"]))
    green = cv2.GaussianBlur(screen.pixels()[..., 1], None, 2)
    middle = green.shape[1] // 2
    x, y = screen.to_screen().inverse()((middle, green[:, middle].argmin() + 10))
    screen.view(slide, slide["sections"][0], x=x, y=y, zoom=0.5)
    screen.press("5")
    screen.rest()
    assert screen.to_screen().zoom == pytest.approx(slide["mpp"] / 0.5)
    assert 20 < angle_of(screen.to_screen()) % 90 < 70
    assert_shows(screen, path)
    covered = assert_nuclei_sit_on_nuclei(screen)

    model = morphea.ask("api/about")["nuclei_model"]
    expect(screen.page.get_by_role("complementary")).to_contain_text(model["name"])
    expect(screen.page.get_by_role("complementary")).to_contain_text(model["learned_on"])
    depth = cv2.distanceTransform(covered.astype(np.uint8), cv2.DIST_L2, 3)
    row, column = np.unravel_index(depth[:-140].argmax(), depth.shape)
    screen.page.mouse.move(screen.box()["x"] + int(column), screen.box()["y"] + int(row))
    assert screen.page.get_by_role("tooltip").inner_text() in model["classes"]
    for toggle in screen.page.locator(".legend input").all():
        toggle.press("Space")
    expect(screen.page.get_by_role("tooltip")).to_have_count(0)
