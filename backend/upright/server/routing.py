"""Routes declared by their type hints, which decode the request, encode the answer and describe the API."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

import msgspec
from flask import Blueprint, Response, current_app, request

from upright.api.live import Live
from upright.errors import InputError
from upright.server.access import Access
from upright.server.responses import JSON, json_response

Handler = TypeVar("Handler", bound=Callable[..., Any])
Query = TypeVar("Query")


@dataclass(frozen=True)
class Operation:
    """A handler's `body` is its JSON body, `query` its query string, and the rest come from the path."""

    summary: str
    body: Any
    query: Any
    result: Any
    media_type: str


class Resource(Blueprint):
    def __init__(self, name: str) -> None:
        super().__init__(name, __name__)

    def on(self, method: str, rule: str, media_type: str = JSON) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            hints = get_type_hints(handler, include_extras=True)
            summary = inspect.getdoc(handler) or ""
            operation = Operation(summary, hints.get("body"), hints.get("query"), hints["return"], media_type)

            @functools.wraps(handler)
            def view(**arguments: Any) -> Response:
                result = handler(**arguments, **_decoded(operation))
                if isinstance(result, Response):
                    return result
                return Response(status=204) if result is None else json_response(result)

            view.operation = operation  # type: ignore[attr-defined]
            self.add_url_rule(rule, view_func=view, methods=[method])
            return handler

        return register


def live() -> Live:
    found: Live = current_app.extensions["live"]
    return found


def author() -> str:
    access: Access = current_app.extensions["access"]
    return access.author(request)


def decode_query(values: dict[str, str], shape: type[Query]) -> Query:
    with _refusing():
        return msgspec.convert(values, shape, strict=False)


def _decoded(operation: Operation) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    if operation.query:
        arguments["query"] = decode_query(request.args.to_dict(), operation.query)
    if operation.body is bytes:
        arguments["body"] = request.get_data()
    elif operation.body:
        with _refusing():
            arguments["body"] = msgspec.json.decode(request.get_data(), type=operation.body)
    return arguments


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"This request cannot be used: {error}") from error
