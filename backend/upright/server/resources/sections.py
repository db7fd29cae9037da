"""Corrections to sections, and their registrations."""

from typing import Annotated, Literal

import msgspec
from flask import Response
from msgspec import UNSET, UnsetType

from upright.api.corrections import Editor, Landmarks, MatchChoice
from upright.errors import NotFoundError
from upright.server.resources.slides import edited_slide
from upright.server.responses import JSON, cacheable
from upright.server.routing import Resource, author, live
from upright.server.shapes import CaseSlide, GeoJSON, read_geometry, registration_version

resource = Resource("sections")

Coordinate = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]


class Edit(msgspec.Struct, forbid_unknown_fields=True):
    revision: int


class SectionChange(Edit):
    angle: Coordinate | UnsetType | None = UNSET
    control: bool | UnsetType = UNSET
    match: MatchChoice | UnsetType = UNSET
    landmarks: Landmarks | UnsetType = UNSET


class NewSection(Edit):
    geometry: GeoJSON


class Cut(Edit):
    line: Annotated[list[tuple[Coordinate, Coordinate]], msgspec.Meta(max_length=10_000)]


class Merger(Edit):
    sections: Annotated[list[int], msgspec.Meta(max_length=1000)]


class Version(msgspec.Struct):
    v: str = ""


@resource.on("PATCH", "/api/slides/<slide_id>/sections/<int:section_id>")
def change(slide_id: str, section_id: int, body: SectionChange) -> CaseSlide:
    """Turn a section with those matched to it, mark it as a control, or change its match or landmarks."""
    _editor(slide_id, body).change(
        section_id, angle=body.angle, control=body.control, match=body.match, landmarks=body.landmarks
    )
    return edited_slide(slide_id)


@resource.on("POST", "/api/slides/<slide_id>/sections")
def draw(slide_id: str, body: NewSection) -> CaseSlide:
    """Add a section with this outline."""
    _editor(slide_id, body).draw(read_geometry(body.geometry))
    return edited_slide(slide_id)


@resource.on("POST", "/api/slides/<slide_id>/sections/<int:section_id>/split")
def split(slide_id: str, section_id: int, body: Cut) -> CaseSlide:
    """Cut a section along a line."""
    _editor(slide_id, body).split(section_id, body.line)
    return edited_slide(slide_id)


@resource.on("POST", "/api/slides/<slide_id>/sections/merge")
def merge(slide_id: str, body: Merger) -> CaseSlide:
    """Make one section of several."""
    _editor(slide_id, body).merge(body.sections)
    return edited_slide(slide_id)


@resource.on("POST", "/api/slides/<slide_id>/<any(undo, redo):direction>")
def travel(slide_id: str, direction: Literal["undo", "redo"], body: Edit) -> CaseSlide:
    """`undo` or `redo` the last correction to this slide's sections."""
    _editor(slide_id, body).travel(direction)
    return edited_slide(slide_id)


@resource.on("PUT", "/api/slides/<slide_id>/sections/<int(max=1000000000):section_id>/seen")
def mark_seen(slide_id: str, section_id: int) -> None:
    """Note that the section has been shown in a main pane."""
    live().lab.section_ids.mark_seen(live().library.record(slide_id).id, section_id)


@resource.on("GET", "/api/slides/<slide_id>/sections/<int:section_id>/alignment")
def alignment(slide_id: str, section_id: int, query: Version) -> Response:
    """The map from the section that this one is matched to."""
    section = live().library.section(slide_id, section_id)
    if section.registration is None:
        raise NotFoundError("This section is not registered to another")
    content = msgspec.json.encode(section.registration.to_json())
    return cacheable(content, JSON, for_ever=query.v == registration_version(section))


def _editor(slide_id: str, edit: Edit) -> Editor:
    library = live().library
    return Editor(library, library.record(slide_id), edit.revision, author())
