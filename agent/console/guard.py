"""Who may use the console, and from which pages."""

import hmac
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from flask import Flask, Response, abort, g, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from agent.config.urls import is_loopback
from agent.errors import UserError

SHORTEST_PASSWORD = 12
WRONG_LOGIN_SECONDS = 0.5

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def read_users(path: Path) -> dict[str, str]:
    """A line for each, as name:password."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    users: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        name, _, password = map(str.strip, line.partition(":"))
        if not line or line.startswith("#"):
            continue
        if not name or name in users or len(password) < SHORTEST_PASSWORD:
            raise UserError(
                f"{path}, line {number}: write name:password, with a name of its own "
                f"and a password of at least {SHORTEST_PASSWORD} characters"
            )
        users[name] = password
    if not users:
        raise UserError(f"{path} names nobody. Write a line like name:password for each user.")
    return users


def guard(app: Flask, users: Mapping[str, str]) -> None:
    @app.before_request
    def admit() -> None:
        g.user = _log_in(users) if users else None
        # Another site can point a name of its own at this machine, and so become our origin.
        if not users and not is_loopback(urlsplit(request.host_url).hostname or ""):
            abort(403, "Without logins, the console answers only as localhost or 127.0.0.1.")
        is_foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if is_foreign and request.headers.get("Sec-Fetch-Dest") != "document":
            abort(403, "Other sites may only link to the console.")
        is_ours = request.headers.get("Origin", "").partition("://")[2] == request.host
        if request.method not in ("GET", "HEAD") and (is_foreign or not is_ours):
            abort(403, "Only the console's own pages can act.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _log_in(users: Mapping[str, str]) -> str:
    if (login := request.authorization) and login.type == "basic":
        name, given = login.username or "", (login.password or "").encode()
        if hmac.compare_digest(users.get(name, "").encode(), given) and name in users:
            return name
        time.sleep(WRONG_LOGIN_SECONDS)
    challenge = WWWAuthenticate("basic", {"realm": "plc-edge-agent", "charset": "UTF-8"})
    raise Unauthorized("Log in to use the console.", www_authenticate=challenge)
