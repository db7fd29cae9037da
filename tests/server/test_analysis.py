import multiprocessing
import shutil
import statistics
import struct
import sys

import numpy as np
import psutil
import pytest
import shapely
import tifffile
from shapely.geometry import mapping

import upright
from upright.geometry import Box
from upright.runtime import cache
from upright.synthetic.demo import demo_truth


def tissue_chunk(served, slide):
    manifest = served.get(f"api/slides/{slide['id']}/nuclei")
    chunks = demo_truth()[0].nuclei(Box(0, 0, slide["width"], slide["height"])) // manifest["chunk_size"]
    return manifest, list(statistics.mode(map(tuple, chunks.astype(int).tolist())))


def fetch_nuclei(served, slide, chunk):
    def arrived(events):
        return any(event["type"] == "nuclei" and event["chunk"] == chunk for event in events)

    served.until(arrived, nuclei=[{"slide": slide["id"], "chunks": [chunk]}])
    served.call("PUT", "api/tabs/tab", {}, status=204)
    tiles = served.get(f"api/slides/{slide['id']}/nuclei")["tiles"]
    return served.get(f"{tiles}/{chunk[0]}_{chunk[1]}.outlines")


def test_nothing_is_analysed_until_a_tab_opens_the_case(demo):
    cache.clear(demo.folders)
    assert {slide["status"] for slide in demo.case()["slides"]} == {"pending"}
    assert not demo.folders.results.exists()
    case = demo.settled_case()
    assert case["synthetic"]
    assert [len(row["cells"]) for row in case["rows"]] == [3, 3, 3]


def test_nuclei_arrive_for_the_field_and_a_restart_recomputes_nothing(demo, serve, slides):
    he = demo.slide("H&E")
    manifest, chunk = tissue_chunk(demo, he)
    demo.get(f"{manifest['tiles']}/{chunk[0]}_{chunk[1]}.outlines", status=404)
    tile = fetch_nuclei(demo, he, chunk)
    assert struct.unpack_from("<I", tile)[0] > 20
    demo.close()

    restarted = serve(slides[0].parent)
    assert chunk in restarted.get(f"api/slides/{he['id']}/nuclei")["done"]
    assert restarted.get(f"{manifest['tiles']}/{chunk[0]}_{chunk[1]}.outlines") == tile
    assert {slide["status"] for slide in restarted.case()["slides"]} == {"ready"}
    assert multiprocessing.active_children() == []


def test_work_resumes_after_a_killed_worker_and_a_damaged_cache(demo, serve, slides):
    he = demo.slide("H&E")
    _, chunk = tissue_chunk(demo, he)
    tile = fetch_nuclei(demo, he, chunk)
    for worker in multiprocessing.active_children():
        worker.kill()
    assert fetch_nuclei(demo, he, [0, 0])
    demo.close()

    for path in (demo.folders.results / he["id"]).rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    restarted = serve(slides[0].parent)
    assert restarted.settled_case()["slides"][0]["sections"] == he["sections"]
    assert fetch_nuclei(restarted, he, chunk) == tile


def test_a_region_is_computed_counted_and_exported_on_request(demo):
    he = demo.slide("H&E")
    base, section = f"api/slides/{he['id']}/nuclei", he["sections"][0]
    area = {"geometry": section["geometry"]}
    assert not demo.call("POST", f"{base}/counts", area).json["complete"]
    demo.get(f"{base}/export.csv?section={section['id']}", status=409)

    elsewhere = {"geometry": mapping(shapely.box(0, 0, he["width"], he["height"]))}
    demo.call("DELETE", f"api/jobs/{demo.call('POST', f'{base}/jobs', elsewhere).json['id']}", status=204)
    demo.call("POST", f"{base}/jobs", area)
    demo.until(lambda _: [job["state"] for job in demo.get("api/jobs")] == ["cancelled", "done"])

    counts, manifest = demo.call("POST", f"{base}/counts", area).json, demo.get(base)
    assert counts["complete"]
    assert len(manifest["done"]) < manifest["columns"] * manifest["rows"]
    assert (
        len(demo.get(f"{base}/export.csv?section={section['id']}").splitlines()) == counts["total"] + 1 > 500
    )


def test_asking_twice_for_one_region_starts_one_job(demo):
    he = demo.slide("H&E")
    area = {"geometry": mapping(shapely.box(0, 0, he["width"], he["height"]))}
    first, second = (demo.call("POST", f"api/slides/{he['id']}/nuclei/jobs", area).json for _ in range(2))
    assert [job["id"] for job in demo.get("api/jobs")] == [first["id"]] == [second["id"]]


def test_idle_time_goes_on_round_a_field_that_is_complete(demo):
    he = demo.slide("H&E")
    _, chunk = tissue_chunk(demo, he)
    demo.call("PUT", "api/tabs/tab", {"nuclei": [{"slide": he["id"], "chunks": [chunk]}]}, status=204)
    events = demo.until(
        lambda events: sum(event["type"] == "nuclei" for event in events) > 8,
        nuclei=[{"slide": he["id"], "chunks": []}],
    )
    assert len({tuple(event["chunk"]) for event in events if event["type"] == "nuclei"}) > 3


def test_a_running_viewer_adopts_nuclei_precomputed_with_more_views(demo, slides):
    base = f"api/slides/{demo.slide('H&E')['id']}/nuclei"
    before = demo.get(base)
    with upright.open_slide(slides[0], data_dir=demo.folders.data, views=2) as slide:
        list(slide.nuclei(shapely.box(10, 10, 20, 20)))
    after = demo.get(base)
    assert (before["done"], after["done"]) == ([], [[0, 0]])
    assert demo.get(f"{after['tiles']}/0_0.outlines")
    demo.get(f"{before['tiles']}/0_0.outlines", status=404)


def test_a_cache_that_cannot_be_written_is_reported_and_tiles_still_flow(demo):
    he = demo.slide("H&E")
    shutil.rmtree(demo.folders.results)
    demo.folders.results.touch()
    demo.until(lambda _: demo.slide("Ki-67")["status"] == "failed", cases=[he["case_id"]])
    assert "upright-results" in demo.slide("Ki-67")["reason"]
    assert demo.get(f"slides/{he['id']}_files/10/0_0.jpeg").startswith(b"\xff\xd8")


def test_a_bad_file_keeps_its_place_and_a_replaced_one_starts_afresh(demo, slides):
    old = demo.edit("PATCH", demo.slide("SOX10"), "/sections/1", angle=1.0)
    ki67 = slides[2].read_bytes()
    slides[2].write_bytes(ki67[: len(ki67) // 2])
    slides[1].write_bytes(ki67)
    he, cut, replaced = demo.case()["slides"]
    assert (he["status"], cut["status"], cut["id"]) == ("ready", "failed", None)
    assert slides[2].name in cut["error"]
    assert replaced["id"] != old["id"]
    assert "user" not in {section["angle_source"] for section in replaced["sections"]}
    demo.get(f"slides/{old['id']}_files/10/0_0.jpeg", status=404)


def test_a_fluorescence_slide_opens_and_says_why_it_is_not_analysed(serve, shared):
    served = serve(shared / "data/slides/test3-DAPI-2-(387).ndpi")
    (slide,) = served.case()["slides"]
    assert slide["status"] == "declined"
    assert "fluorescence" in slide["reason"]
    assert served.get(slide["thumbnail"]).startswith(b"\xff\xd8")
    served.get(f"api/slides/{slide['id']}/nuclei", status=422)


@pytest.mark.skipif(sys.platform == "win32", reason="counts POSIX file descriptors")
def test_open_files_stay_bounded_over_a_thousand_slides(serve, tmp_path):
    (folder := tmp_path / "many").mkdir()
    for number in range(1000):
        pixels = np.random.default_rng(number).integers(128, 255, (16, 16, 3), np.uint8)
        tifffile.imwrite(folder / f"S26-{number:05}_HE.tif", pixels, tile=(16, 16))
    served, before = serve(folder), psutil.Process().num_fds()
    for slide in served.get("api/slides"):
        served.get(f"slides/{slide['id']}_files/4/0_0.jpeg")
    assert psutil.Process().num_fds() - before < 100
    assert served.get("api/cases?q=s26-0099 h%26e")["total"] == 10
