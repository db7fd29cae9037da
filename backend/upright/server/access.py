"""Who is let in: the token, the Host and Origin checks, and the headers that confine the page."""

import contextlib
import getpass
import hmac
import ipaddress
import secrets
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Request, Response
from werkzeug.exceptions import Forbidden, Unauthorized

from upright.runtime.files import replacing
from upright.server.failures import failure
from upright.server.settings import Settings

Headers = list[tuple[str, str]]

_LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")
_COOKIE_DAYS = 30
_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
]
_INVITATION = [
    ("Access-Control-Allow-Headers", "Authorization, Content-Type"),
    ("Access-Control-Allow-Methods", "GET, PUT, POST, PATCH, DELETE"),
    ("Access-Control-Max-Age", "7200"),
]


class Access:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._hosts = {host.lower() for host in (*_LOCAL_HOSTS, settings.host, *settings.allowed_hosts)}
        self._proxies = [ipaddress.ip_network(proxy, strict=False) for proxy in settings.trusted_proxies]
        self._token = settings.token.encode()
        # Browsers share cookies between the ports of a host.
        self._cookie_name = f"upright-{settings.port}"
        # Open tabs survive a restart with a newly made token; changing a given token signs them out.
        bound_to = b"" if settings.token_is_made else self._token
        self._cookie = hmac.new(_secret(settings.folders.data), bound_to, "sha256").hexdigest()

    def guarding(self, inner: WSGIApplication) -> WSGIApplication:
        def answer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
            def start_confined(status: str, headers: Headers, *rest: Any) -> Callable[[bytes], object]:
                return start_response(status, self._confined(headers, environ.get("HTTP_ORIGIN")), *rest)

            try:
                return (self._admit(environ) or inner)(environ, start_confined)
            except Exception as error:
                return failure(error, environ["PATH_INFO"])(environ, start_confined)

        return answer

    def author(self, request: Request) -> str:
        """The proxy's word for who this is, else the account that runs the server."""
        if self._from_proxy(request) and (name := request.headers.get(self._settings.user_header)):
            return name.encode("latin-1").decode(errors="replace")[:200]
        return _account()

    def _admit(self, environ: WSGIEnvironment) -> Response | None:
        if _hostname(environ.get("HTTP_HOST", "")) not in self._hosts:
            raise Forbidden("This server does not answer to that host name; start it with --allow-host")
        origin = environ.get("HTTP_ORIGIN")
        invited = origin in self._settings.allowed_origins
        if origin and not invited and origin.partition("://")[2] != environ["HTTP_HOST"]:
            raise Forbidden("Pages of that origin are not let in; start the server with --allow-origin")
        if invited and environ["REQUEST_METHOD"] == "OPTIONS":
            return Response(status=204)
        scheme, _, bearer = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() == "bearer" and hmac.compare_digest(bearer.encode("latin-1"), self._token):
            return None
        request = Request(environ, populate_request=False)
        if request.path == "/" and hmac.compare_digest(request.args.get("token", "").encode(), self._token):
            return self._welcome(request)
        # Browsers attach the cookie for other pages too; those may link to the viewer, and no more.
        own_page = environ.get("HTTP_SEC_FETCH_SITE") not in ("same-site", "cross-site")
        cookie = request.cookies.get(self._cookie_name, "").encode()
        if (own_page or request.path == "/") and hmac.compare_digest(cookie, self._cookie.encode()):
            return None
        raise Unauthorized("Open the link that Upright printed when it started")

    def _welcome(self, request: Request) -> Response:
        """Swap the token for a cookie, which keeps it out of the address bar."""
        home = f"{self._settings.prefix}/"
        response = Response(status=302, headers={"Location": home})
        response.set_cookie(
            self._cookie_name,
            self._cookie,
            max_age=_COOKIE_DAYS * 86400,
            path=home,
            secure=self._from_proxy(request) and request.headers.get("X-Forwarded-Proto") == "https",
            httponly=True,
            samesite="Lax",
        )
        return response

    def _confined(self, own: Headers, origin: str | None) -> Headers:
        headers = own + _HEADERS
        if "Cache-Control" not in dict(own):
            headers.append(("Cache-Control", "no-store"))
        if self._settings.allowed_origins:
            headers.append(("Vary", "Origin"))
        if origin and origin in self._settings.allowed_origins:
            headers += [("Access-Control-Allow-Origin", origin), *_INVITATION]
        return headers

    def _from_proxy(self, request: Request) -> bool:
        if not self._proxies or not request.remote_addr:
            return False
        address = ipaddress.ip_address(request.remote_addr)
        return any(address in proxy for proxy in self._proxies)


@lru_cache(maxsize=64)
def _hostname(host: str) -> str | None:
    try:
        return None if "@" in host else urlsplit(f"//{host}").hostname
    except ValueError:
        return None


@cache
def _account() -> str:
    with contextlib.suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return "unknown"


def _secret(data: Path) -> bytes:
    path = data / "cookie-secret"
    if not path.exists() or not path.stat().st_size:
        with replacing(path) as draft:
            draft.touch(mode=0o600)
            draft.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
