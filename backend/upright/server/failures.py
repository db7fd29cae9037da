"""Errors as responses."""

import logging

from flask import Response
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from upright import errors
from upright.server.responses import json_response

MAX_REQUEST_BYTES = 16 << 20

_log = logging.getLogger(__name__)
_STATUSES: dict[type, int] = {
    errors.InputError: 400,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.NotApplicableError: 422,
    errors.SlideError: 422,
    errors.ModelError: 422,
    errors.UprightError: 503,
}


def failure(error: Exception, path: str) -> Response:
    if isinstance(error, errors.UprightError):
        message, status = str(error), next(_STATUSES[kind] for kind in type(error).mro() if kind in _STATUSES)
    elif isinstance(error, RequestEntityTooLarge):
        message, status = f"A request may hold at most {MAX_REQUEST_BYTES >> 20} MB", 413
    elif isinstance(error, HTTPException):
        message, status = error.description or error.name, error.code or 500
    elif isinstance(error, OSError):
        message, status = f"The server could not read or write a file: {error.strerror}", 503
    else:
        _log.error("A request failed", exc_info=error)
        message, status = "Upright hit a fault of its own; the server's log has the details", 500
    if path == "/":  # a person is reading
        return Response(message, status, content_type="text/plain; charset=utf-8")
    return json_response({"error": message}, status)
