"""Who may call: the holder of a key or, where no key is set, this machine and no web page but ours."""

import hmac
import ipaddress
import re

from pydantic import SecretStr
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import Problem
from app.settings import Settings

# These hold no data, and a browser must load the pages before it can ask for a key.
_PUBLIC = re.compile(r"/|/healthz|/readyz|/docs|/openapi\.json|/(static|static-offline-docs)/.*")
_STORES_NOTHING = re.compile(
    r"/v1/(scores|trajectories|(predictions|estimates)(/batch)?|estimates/go-around|flows/[^/]+/samples)"
)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-real-ip")
_HOST = re.compile(r"\[?(?P<name>.*?)\]?(:\d+)?")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            check = self._check_key if self._settings.api_key else _check_local
            if problem := check(scope, Headers(scope=scope)):
                challenge = {"WWW-Authenticate": "Bearer"} if problem.status == 401 else {}
                await problem.response(challenge)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: Headers) -> Problem | None:
        scheme, _, offered = headers.get("authorization", "").partition(" ")

        def matches(key: SecretStr | None) -> bool:
            if key is None or scheme.lower() != "bearer":
                return False
            return hmac.compare_digest(offered.strip().encode("latin-1"), key.get_secret_value().encode())

        if _PUBLIC.fullmatch(scope["path"]) or matches(self._settings.api_key):
            return None
        if not matches(self._settings.read_only_key):
            return Problem.with_status(
                401, "The API key is missing or wrong. Send `Authorization: Bearer KEY`."
            )
        if scope["method"] in ("GET", "HEAD") or _STORES_NOTHING.fullmatch(scope["path"]):
            return None
        return Problem.with_status(
            403, "This key is read-only. Use the full key to store, delete or run jobs."
        )


def _check_local(scope: Scope, headers: Headers) -> Problem | None:
    host = headers.get("host", "")
    parts = _HOST.fullmatch(host)
    if not (parts and is_loopback(parts["name"])):
        cause = "answers only to the Host localhost"
    elif any(name in headers for name in _PROXY_HEADERS):  # a proxy makes every client look local
        cause = "refuses requests that come through a proxy"
    elif headers.get("origin", f"http://{host}") != f"http://{host}" or (
        headers.get("sec-fetch-site") == "cross-site" and not _PUBLIC.fullmatch(scope["path"])
    ):
        cause = "refuses requests from a web page of another Origin"
    else:
        return None
    return Problem.with_status(403, f"Without a key, this server {cause}. Set FLIGHTLOOM_API_KEY to open it.")
