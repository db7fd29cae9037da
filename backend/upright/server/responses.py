"""The kinds of response that the resources give."""

import msgspec
from flask import Response

JSON = "application/json"
FOR_EVER = "private, max-age=31536000, immutable"


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, content_type=JSON)


def cacheable(content: bytes | str, media_type: str, *, for_ever: bool = True) -> Response:
    """`for_ever` is for URLs that change whenever their content does."""
    return Response(
        content, content_type=media_type, headers=[("Cache-Control", FOR_EVER)] if for_ever else None
    )


def as_download(response: Response, name: str) -> Response:
    """Names are ours alone: a slide's own may identify a patient."""
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return response
