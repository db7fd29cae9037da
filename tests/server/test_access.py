import re
import uuid

import pytest
from openapi_spec_validator import validate
from PIL import Image

from tests.server.served import BEARER, TOKEN


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "slides").mkdir()
    Image.effect_noise((300, 200), 40).convert("RGB").save(folder / "Jane Doe <b>_HE.png")
    return folder


def test_every_route_is_described_and_needs_the_token(serve, folder):
    served = serve(folder)
    validate(served.description)
    routes = [(method, path) for path, methods in served.description["paths"].items() for method in methods]
    assert len(routes) == len(list(served.app.url_map.iter_rules()))
    for method, path in routes:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}):
            response = served.client.open(re.sub(r"{\w+}", "1", path), method=method, headers=headers)
            assert response.status_code == 401, path


def test_tiles_are_guarded_and_confined_like_the_rest(serve, folder):
    served = serve(folder)
    path = f"/slides/{served.get('api/slides')[0]['id']}_files/9/0_0.jpeg"
    assert served.client.get(path).status_code == 401
    assert served.client.get(path, headers=BEARER | {"Host": "rebound.example"}).status_code == 403
    tile, head = (served.client.open(path, method=method, headers=BEARER) for method in ("GET", "HEAD"))
    assert tile.data.startswith(b"\xff\xd8")
    assert tile.headers == head.headers
    assert tile.headers["X-Content-Type-Options"] == "nosniff"
    assert "immutable" in tile.headers["Cache-Control"]


def test_the_link_swaps_the_token_for_a_cookie_that_other_pages_cannot_use(serve, folder):
    client = serve(folder).client
    assert client.get("/?token=wrong").status_code == 401
    assert client.get(f"/api/slides?token={TOKEN}").status_code == 401
    welcome = client.get(f"/?token={TOKEN}")
    assert (welcome.status_code, welcome.location) == (302, "/")
    assert "HttpOnly" in welcome.headers["Set-Cookie"]
    assert TOKEN not in welcome.headers["Set-Cookie"]
    assert client.get("/api/slides").status_code == 200
    assert client.get("/api/slides", headers={"Sec-Fetch-Site": "same-site"}).status_code == 401
    assert client.put("/api/tabs/a", json={}, headers={"Origin": "http://localhost:1"}).status_code == 403
    assert client.put("/api/tabs/a", json={}, headers={"Origin": "http://localhost"}).status_code == 204


@pytest.mark.parametrize(("made", "status"), [(True, 200), (False, 401)])
def test_tabs_survive_a_restart_unless_the_given_token_changes(serve, folder, made, status):
    before = serve(folder, token_is_made=made).client
    before.get(f"/?token={TOKEN}")
    after = serve(folder, token="another", token_is_made=made).client
    after.set_cookie("upright-8765", before.get_cookie("upright-8765").value)
    assert after.get("/api/slides").status_code == status


def test_other_hosts_and_origins_are_let_in_only_by_name(serve, folder):
    client = serve(folder, allowed_hosts=("slides.example",), allowed_origins=("https://lab.example",)).client

    def ask(method="GET", **headers):
        return client.open("/api/slides", method=method, headers=BEARER | headers)

    assert [ask(Host=host).status_code for host in ("rebound.example", "slides.example:8443")] == [403, 200]
    assert [ask(Origin=origin).status_code for origin in ("https://other.example", "null")] == [403, 403]
    assert ask(Origin="https://lab.example").headers["Access-Control-Allow-Origin"] == "https://lab.example"
    assert ask("OPTIONS", Origin="https://lab.example", Authorization="").status_code == 204
    assert ask(Origin="https://lab.example", Authorization="").status_code == 401
    assert "default-src 'self'" in ask().headers["Content-Security-Policy"]


def test_only_a_configured_proxy_can_name_the_user(serve, folder):
    served = serve(folder, trusted_proxies=("127.0.0.2/32",))
    slide, note = served.get("api/slides")[0]["id"], {"kind": "note", "points": [[1, 1]]}

    def author(address):
        path, headers = (
            f"api/slides/{slide}/annotations/{uuid.uuid4()}",
            {"X-Forwarded-User": "second.reader"},
        )
        return served.call("PUT", path, note, headers=headers, environ_base={"REMOTE_ADDR": address}).json[
            "author"
        ]

    assert author("127.0.0.2") == "second.reader"
    assert author("127.0.0.1") != "second.reader"


def test_under_a_prefix(serve, folder):
    client = serve(folder, prefix="/pathology").client
    assert client.get(f"/pathology/?token={TOKEN}").location == "/pathology/"
    assert client.get("/pathology/api/slides").json[0]["width"] == 300
    assert client.get("/pathology").location == "/pathology/"


def test_file_names_stay_out_of_urls_and_nothing_outside_is_reachable(serve, folder, tmp_path):
    Image.new("RGB", (50, 50)).save(tmp_path / "outside.png")
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    served = serve(folder)
    (slide,) = [slide for slide in served.get("api/slides") if slide["id"]]
    assert slide["name"] == "Jane Doe <b>_HE.png"
    assert "Doe" not in slide["id"] + slide["case_id"] + slide["dzi"] + slide["thumbnail"]
    for path in ("/assets/..%2f..%2fapp.py", "/assets/..", "/slides/..%2foutside.png.dzi"):
        assert served.client.get(path, headers=BEARER).status_code == 404


def test_requests_past_a_limit_or_out_of_shape_are_refused(serve, folder):
    served = serve(folder)
    slide = served.get("api/slides")[0]
    base = f"api/slides/{slide['id']}"
    assert (
        "16 MB" in served.call("POST", f"{base}/annotations.geojson", data=bytes(17 << 20), status=413).text
    )
    served.call("PATCH", base, data=b"\xff{", status=400)
    served.call("PUT", "api/tabs/a", {"nuclei": [{"slide": "a", "chunks": [[0, 0]] * 513}]}, status=400)
    served.get(f"slides/{slide['id']}/thumbnail.jpg?size=100000", status=400)
    served.get(f"slides/{slide['id']}/region.jpg?left=nan&top=0&right=9&bottom=9", status=400)
    served.get(f"slides/{slide['id']}_files/9/99_0.jpeg", status=404)
    served.edit("PATCH", slide, "", mpp=1000.0, status=400)
    served.edit("POST", slide, "/sections", geometry={"type": "Point", "coordinates": [1, 1]}, status=400)
