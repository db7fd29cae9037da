"""Chromium, without a GPU. Memory is the sum over its processes, which counts shared pages more than once."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from benchmarks.interfaces import Inputs
from benchmarks.timing import Row
from tests.browser.screen import Screen
from tests.browser.serving import Served, chromium

_STEP = """async () => {
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: " ", bubbles: true }));
  do await new Promise(requestAnimationFrame);
  while (!document.querySelector(".cover:not([hidden]), .pane[data-loaded=true]"));
  return new Promise((painted) => setTimeout(() => painted(performance.now() - start)));
}"""


def run(inputs: Inputs, data: Path) -> Iterator[Row]:
    for path, rows in ((inputs.he.parent, _reading), (inputs.cells, _field), (inputs.counted, _crowd)):
        with Served(data, "serve", path) as served, chromium() as browser:
            screen = Screen(browser, served, size=(1366, 768))
            screen.page.locator(".case-card").wait_for()
            yield from rows(inputs, screen)
    with Served(data, "serve", inputs.archive) as served, chromium() as browser:
        screen = Screen(browser, served, size=(1366, 768))
        yield _timed(screen, f"the case list, {inputs.slides}", lambda: _shown(screen, ".case-card img"))


def _reading(inputs: Inputs, screen: Screen) -> Iterator[Row]:
    screen.page.locator(".case-card").click()
    start = time.perf_counter()
    _shown(screen, ".piece img")
    yield Row(f"Browser: from the click to pixels, {inputs.sections}", time.perf_counter() - start, "s")
    _shown(screen, "img[src*=sections]")
    yield Row(f"Browser: to upright sections, {inputs.sections}", time.perf_counter() - start, "s")
    he = screen.served.case()["slides"][0]
    screen.view(he, he["sections"][0])
    steps = []
    for _ in range(min(5, len(he["sections"]) - 1)):
        screen.rest()
        screen.page.wait_for_timeout(1000)
        steps.append(screen.page.evaluate(_STEP) / 1000)
    yield Row(f"Browser: step to the next section, {inputs.sections}", statistics.median(steps), "s")


def _field(inputs: Inputs, screen: Screen) -> Iterator[Row]:
    (slide,) = screen.served.case()["slides"]
    screen.view(slide, x=slide["width"] / 2, y=slide["height"] / 2, zoom=slide["mpp"] / 0.5)
    screen.page.wait_for_timeout(3000)  # the model loads while a case is being looked at
    with screen.page.expect_response("**/*.outlines"):
        start = time.perf_counter()
        screen.press("n")
    yield Row(f"Browser: first outlines of a new 20× field, {inputs.area}", time.perf_counter() - start, "s")
    screen.nuclei_done()
    yield Row(f"Browser: that whole field counted, {inputs.area}", time.perf_counter() - start, "s")


def _crowd(inputs: Inputs, screen: Screen) -> Iterator[Row]:
    (slide,) = screen.served.case()["slides"]
    screen.view(slide)
    screen.press("n")
    yield _timed(screen, f"the whole slide's density and counts, {inputs.nuclei}", screen.nuclei_done)


def _timed(screen: Screen, work: str, wait: Callable[[], object]) -> Row:
    """Warm is a reload."""
    before = iter([lambda: None, screen.page.reload])
    root = next(p for p in psutil.Process().children(recursive=True) if p.name().startswith("chrom"))
    return Row.cold_and_warm(f"Browser: {work}", root, lambda: (next(before)(), wait()))


def _shown(screen: Screen, picture: str) -> None:
    while not screen.page.evaluate("(picture) => document.querySelector(picture)?.naturalWidth", picture):
        time.sleep(0.02)
