"""The OpenAPI description, read off the routes' own types."""

import re
from importlib.metadata import version
from typing import Any

import msgspec
from flask import Flask, Response

from upright.server.responses import JSON
from upright.server.routing import Operation

_PARAMETER = re.compile(r"<(?:(\w+)(?:\(.*?\))?:)?(\w+)>")


class Failure(msgspec.Struct):
    error: str


def describe(app: Flask) -> dict[str, Any]:
    routes: list[tuple[str, str, Operation]] = [
        (rule.rule, min((rule.methods or set()) - {"HEAD", "OPTIONS"}).lower(), operation)
        for rule in app.url_map.iter_rules()
        if (operation := getattr(app.view_functions[rule.endpoint], "operation", None))
    ]
    hints = [Failure, *(hint for *_, op in routes for hint in (op.body, op.query, op.result))]
    shapes = list(dict.fromkeys(hint for hint in hints if hint not in (None, type(None), bytes, Response)))
    references, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(shapes, references, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for rule, method, operation in routes:
        query = components[operation.query.__name__] if operation.query else {}
        described: dict[str, Any] = {
            "summary": operation.summary,
            "parameters": [*_path_parameters(rule), *_query_parameters(query)],
            "responses": _responses(operation, schemas),
        }
        if operation.body:
            content = {JSON: {"schema": schemas.get(operation.body, {})}}
            described["requestBody"] = {"required": True, "content": content}
        paths.setdefault(_PARAMETER.sub(r"{\2}", rule), {})[method] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Upright", "version": version("upright")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _path_parameters(rule: str) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "integer" if kind == "int" else "string"},
        }
        for kind, name in _PARAMETER.findall(rule)
    ]


def _query_parameters(query: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {"name": name, "in": "query", "required": name in query.get("required", ()), "schema": schema}
        for name, schema in query.get("properties", {}).items()
    ]


def _responses(operation: Operation, schemas: dict[Any, dict[str, Any]]) -> dict[str, Any]:
    failure = {"description": "Failure", "content": {JSON: {"schema": schemas[Failure]}}}
    if operation.result is type(None):
        return {"204": {"description": "Done"}, "default": failure}
    content = {operation.media_type: {"schema": schemas.get(operation.result, {})}}
    return {"200": {"description": "Success", "content": content}, "default": failure}
