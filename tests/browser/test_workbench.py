import re
import shutil

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.pictures import assert_shows
from upright.synthetic.demo import MPP, demo_truth


def showing(screen):
    return screen.pane().get_attribute("aria-label").removeprefix("Pane 1: ")


def test_cases_are_searched_and_new_files_appear(look, lab):
    screen = look(lab)
    names = screen.page.locator(".case-name strong")
    expect(names).to_have_text(["S27-00001", "S27-00002"])
    expect(screen.page.get_by_role("contentinfo")).to_contain_text("For research use")
    screen.page.keyboard.type("00003")
    expect(screen.page.get_by_text("No case matches")).to_be_visible()
    new = lab.folder / "S27-00003_A1_HE.png"
    cv2.imwrite(str(new), np.full((64, 64, 3), 240, np.uint8))
    expect(names).to_have_text(["S27-00003"])
    screen.press("Enter")
    expect(screen.page.get_by_text("No tissue found")).to_be_visible()
    assert "S27" not in screen.page.url
    screen.press("PageUp")
    expect(screen.page.locator(".unreadable")).to_contain_text("S27-00002_A1_PRAME.tif")
    new.unlink()


def test_stepping_visits_every_piece_and_marks_what_was_seen(look, demo):
    case = demo.case()
    screen = look(demo)
    screen.view(case["slides"][0], case["slides"][0]["sections"][0])
    visited = [showing(screen)]
    for _ in range(sum(len(slide["sections"]) for slide in case["slides"]) - 1):
        screen.press("Space")
        expect(screen.pane()).not_to_have_attribute("aria-label", f"Pane 1: {visited[-1]}")
        visited.append(showing(screen))
    assert len(set(visited)) == len(visited) >= 9
    screen.press("Space")
    expect(screen.page.get_by_text("End of the case")).to_be_visible()
    screen.page.locator(".rail li:last-child .dots i:last-child.filled").wait_for()
    screen.press("t")
    expect(screen.page.get_by_title(visited[-1]).locator(".seen")).to_have_text("seen")


def test_the_next_section_is_on_screen_before_any_tile_is_asked_for(look, demo, demo_slides):
    he = demo.case()["slides"][0]
    screen = look(demo)
    screen.view(he, he["sections"][0])
    asked = None
    while asked != (asked := len(screen.requests)):
        screen.page.wait_for_timeout(1500)
    screen.page.route("**/*_files/**", lambda route: None)
    screen.press("ArrowDown")
    expect(screen.pane()).to_contain_text("Section 2")
    assert_shows(screen, demo_slides[0])
    screen.page.unroute_all(behavior="ignoreErrors")


def test_the_address_restores_a_view_and_back_returns_to_the_spot(look, demo):
    he = demo.case()["slides"][0]
    screen = look(demo)
    screen.view(he, he["sections"][0])
    screen.press("4", "Shift+ArrowUp")
    screen.rest()
    spot, left = screen.centre(), screen.to_screen().matrix
    assert screen.page.locator(".scale-bar").inner_text() == "100 µm"
    assert screen.page.locator(".scale-bar i").bounding_box()["width"] == pytest.approx(100, abs=0.1)

    screen.press("ArrowRight")
    expect(screen.pane().locator(".pane-name")).not_to_contain_text("H&E")
    screen.rest()
    ihc = next(slide for slide in demo_truth() if showing(screen).startswith(slide.stain))
    there = next(section for section in ihc.sections if section.piece == 0).piece_to_slide
    expected = demo_truth()[0].sections[0].piece_to_slide.inverse().then(there)(spot)
    assert np.linalg.norm(screen.centre() - expected) * MPP < 50

    screen.press("o")
    expect(screen.pane()).to_contain_text("Whole slide")
    for _ in range(2):
        screen.page.go_back()
    for _ in ("back", "reloaded"):
        screen.rest()
        assert screen.to_screen().matrix == pytest.approx(left, abs=0.2)
        screen.page.reload()

    screen.rest()
    screen.page.locator(".overview").click()
    screen.rest()
    moved = screen.centre()
    screen.press("0")
    screen.rest()
    assert moved == pytest.approx(screen.centre(), abs=60)


def test_pinch_and_wheel_zoom_about_the_spot_that_is_held(look, lab):
    _, mirrored = lab.case("S27-00001")["slides"]
    screen = look(lab, has_touch=True)
    screen.view(mirrored, mirrored["sections"][0])
    before = screen.to_screen()
    held = screen.centre() + 300
    x, y = screen.on_page(held)
    session = screen.context.new_cdp_session(screen.page)
    for kind, spread, slide in (("touchStart", 40, 0), ("touchMove", 60, 15), ("touchMove", 80, 30)):
        fingers = [{"x": x + side * spread, "y": y + slide, "id": side + 1} for side in (-1, 1)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        screen.rest()
    assert screen.to_screen().zoom == pytest.approx(2 * before.zoom, rel=0.05)
    assert screen.on_page(held) == pytest.approx((x, y + 30), abs=1)
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    screen.page.mouse.move(x, y + 30)
    for _ in range(3):
        screen.page.mouse.wheel(0, -100)
    screen.rest()
    assert screen.to_screen().zoom > 4 * before.zoom
    assert screen.on_page(held) == pytest.approx((x, y + 30), abs=3)
    screen.press("5")
    screen.rest()
    assert screen.on_page(held) == pytest.approx((x, y + 30), abs=6)


def test_nuclei_are_dots_then_density_and_restyle_with_no_answer_from_the_server(look, lab):
    he = lab.case("S27-00001")["slides"][0]
    screen = look(lab)
    screen.view(he, he["sections"][0])
    screen.press("2", "n")
    screen.button("Section").nth(1).click()
    screen.nuclei_done()
    with screen.page.expect_download() as download:
        screen.button("CSV").click()
    counted = int(screen.page.locator(".totals").inner_text().split()[0].replace(",", ""))
    assert len(download.value.path().read_text().splitlines()) - 1 == counted > 1000
    for key in "21":
        screen.press(key)
        screen.rest()
        screen.nuclei_done()
        shown = screen.pixels()
        screen.page.route(re.compile("/nuclei"), lambda route: None)
        for toggle in screen.page.locator(".legend input").all():
            toggle.uncheck()
        screen.page.wait_for_timeout(300)
        screen.rest()
        hidden = screen.pixels()
        screen.page.unroute_all(behavior="ignoreErrors")
        changed = np.abs(shown.astype(int) - hidden).sum(axis=2) > 30
        assert changed.sum() > 3000
        assert (hidden[changed].min(axis=1) < 225).mean() > 0.9
        for toggle in screen.page.locator(".legend input").all():
            toggle.check()
    expect(screen.page.locator(".ramp")).to_be_visible()


def test_the_density_map_of_a_nuclear_stain_follows_the_toggles_and_the_threshold(look, lab):
    sox10 = lab.case("S27-00001")["slides"][1]
    screen = look(lab)
    screen.view(sox10, sox10["sections"][0])
    screen.press("1", "n")
    screen.button("Section").nth(1).click()
    screen.nuclei_done()

    def painted(action):
        action()
        screen.page.wait_for_timeout(300)
        screen.rest()
        screen.nuclei_done()
        return screen.pixels().astype(int)

    negative, positive = (
        screen.page.locator(".legend").get_by_label(name) for name in ("negative", "positive")
    )
    everything, hot_spots, nothing = map(painted, (positive.check, negative.uncheck, positive.uncheck))
    positive.check()
    all_positive = painted(lambda: screen.page.get_by_label("Threshold").press("Home"))
    whole, part, lowered = (np.abs(each - nothing).sum() for each in (everything, hot_spots, all_positive))
    assert 0 < part < whole / 2
    assert lowered > 1.5 * part


def test_opening_a_case_while_the_server_is_away_says_so(look, lab):
    screen = look(lab)
    screen.page.locator(".case-card").first.wait_for()
    screen.page.route("**/api/cases?*limit=1", lambda route: route.abort())
    screen.page.get_by_label("Search cases").press("Enter")
    expect(screen.page.locator(".notices")).to_contain_text("does not answer")


def test_a_field_not_yet_computed_is_hatched_and_its_count_says_so(look, demo):
    slide = demo.case()["slides"][2]
    screen = look(demo)
    screen.page.route("**/api/tabs/*", lambda route: route.fulfill(status=204))
    reference = demo.case()["slides"][0]["sections"][2]["id"]
    screen.view(slide, next(s for s in slide["sections"] if s["matched_to"]["section"] == reference))
    screen.press("5", "i")
    screen.rest()
    plain = screen.pixels()
    screen.press("n")
    expect(screen.page.locator(".partial")).to_contain_text("0% of the field")
    assert (screen.pixels()[:-140].mean(axis=2) < plain[:-140].mean(axis=2) - 5).mean() > 0.9
    screen.button("Count the whole section").click()
    expect(screen.button("Compute all")).to_be_disabled()
    screen.page.locator(".job").get_by_role("button").click()
    expect(screen.page.locator(".job")).to_have_count(0)
    expect(screen.page.locator(".partial")).to_contain_text("of the section")
    expect(screen.button("Compute all")).to_be_enabled()


def test_the_label_is_fetched_only_on_request(look, lab, shared):
    labelled = shutil.copyfile(shared / "data/slides/CMU-1-Small-Region.svs", lab.folder / "S27-00004_HE.svs")
    screen = look(lab)
    screen.tray(screen.until(lambda: lab.ask("api/cases?q=00004")["cases"])[0])
    screen.button("Details of H&E").click()
    assert not any("associated" in url for url in screen.requests)
    screen.button("Show label").click()
    assert screen.page.locator(".associated").evaluate("i => i.decode().then(() => i.naturalWidth)") > 100
    labelled.unlink()


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_state_passes_axe(look, lab, theme):
    screen = look(lab, color_scheme=theme)
    screen.page.locator(".case-card").first.wait_for()
    found = {"cases": screen.axe_violations()}
    screen.tray(lab.case("S27-00002"))
    found["tray"] = screen.axe_violations()
    screen.tray(lab.case("S27-00001"))
    screen.press("Space")
    screen.rest()
    screen.press("c", "r")
    screen.rest()
    screen.drag(screen.off_centre(0, 0), screen.off_centre(80, 0))
    for key, awaited in (
        ("Shift+N", ".legend"),
        ("i", "text=Outlines"),
        ("w", ".swipe"),
        ("k", ".annotations"),
    ):
        screen.press(key)
        screen.page.locator(awaited).first.wait_for()
        found[key] = screen.axe_violations()
    for name, awaited in (("Keys", "dl"), ("Models", "li"), ("Snapshot", "canvas"), ("Add a pane", "table")):
        screen.button(name).click()
        screen.page.locator(f"dialog {awaited}").first.wait_for()
        found[name] = screen.axe_violations()
        screen.press("Escape")
    screen.button("Summary").click()
    screen.page.get_by_role("article").wait_for()
    found["summary"] = screen.axe_violations()
    assert {state: violations for state, violations in found.items() if violations} == {}


def test_the_models_dialog_shows_licences_and_says_why_a_folder_is_refused(look, lab, tmp_path):
    screen = look(lab)
    screen.button("Models").click()
    for model in lab.ask("api/models"):
        row = screen.page.get_by_role("listitem").filter(
            has=screen.page.get_by_text(model["name"], exact=True)
        )
        expect(row).to_contain_text(model["licence"])
    screen.page.get_by_label("Model folder").fill(str(tmp_path))
    screen.button("Add").click()
    expect(screen.page.get_by_role("alert")).to_contain_text(tmp_path.name)
