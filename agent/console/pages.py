"""The console's addresses. Each is a query or an action that the command line has too."""

import sqlite3
import threading
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Literal, get_args

from flask import (
    Blueprint,
    Flask,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from sqlite_utils import Database
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response

from agent.console import charts
from agent.console.guard import guard
from agent.console.overview import overview
from agent.detection.verdicts import Kind
from agent.errors import UserError, explain
from agent.handling import actions, wording
from agent.handling.account import account
from agent.handling.grouping import PRIORITIES, Line, lines
from agent.store.alerts import (
    LARGEST_ID,
    Filter,
    State,
    check_names,
    find_alerts,
    get_alerts,
    known_areas,
)
from agent.store.audit import trail
from agent.store.database import reading
from agent.store.setups import last_setups
from agent.store.shelves import active_shelves
from agent.times import iso, parse_duration, plain_duration, plain_time

PAGE = 100
SHELF_TIMES = ("1h", "8h", "24h", "7d", "30d")
PREVIEW_TIMES = ("1h", "6h", "24h", "7d")
MOST_PREVIEWED = 200_000  # scans

pages = Blueprint("pages", __name__)
_previewing = threading.Lock()


def make_app(database: Path, users: dict[str, str]) -> Flask:
    app = Flask(__package__)
    app.config.update(DATABASE=database, MAX_CONTENT_LENGTH=64_000)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(
        charts=charts, wording=wording, Line=Line, kinds=list(Kind), shelf_times=SHELF_TIMES
    )
    app.jinja_env.filters.update(time=plain_time, iso=iso, duration=plain_duration)
    guard(app, users)
    app.register_blueprint(pages)
    return app


@pages.get("/")
def home() -> str:
    with _database() as db:
        return render_template("overview.html", **overview(db, current_app.config["DATABASE"]))


@pages.get("/alerts")
def alerts() -> str:
    asked: dict[str, Any] = {
        "area": request.args.get("area") or None,
        "tag": request.args.get("tag", "").strip() or None,
        "kind": _choice(request.args, "kind", Kind),
        "priority": _choice(request.args, "priority", PRIORITIES),
        "state": _choice(request.args, "state", get_args(State)),
    }
    after, before = request.args.get("after", 0, _id), request.args.get("before", LARGEST_ID, _id)
    with _database() as db:
        check_names(db, asked["area"], asked["tag"])
        found = find_alerts(db, Filter(**asked, after=after, before=before), PAGE + 1)
        return render_template(
            "alerts.html",
            lines=lines(found[-PAGE:], with_floods="after" not in request.args)[::-1],
            older=found[1]["id"] if len(found) > PAGE else None,
            areas=known_areas(db),
            states=get_args(State),
            asked=asked,
        )


@pages.get("/alerts/<int:number>")
def alert(number: int) -> str:
    with _database() as db:
        if not get_alerts(db, [number]):
            abort(404, f"There is no alert {number}.")
        return render_template("alert.html", account=account(db, number))


@pages.post("/ack")
def acknowledge() -> Response:
    ids = request.form.getlist("id", _id) or abort(400, "Choose an alert to acknowledge.")
    outcome = _choice(request.form, "outcome", get_args(actions.Outcome))
    with _database("rw") as db:
        actions.acknowledge(db, ids, _who(), outcome, request.form.get("note"))
    is_of_a_list = "listed" in request.form
    return redirect(url_for(".alerts") if is_of_a_list else url_for(".alert", number=ids[0]), 303)


@pages.get("/shelves")
def shelves() -> str:
    with _database() as db:
        return render_template(
            "shelves.html",
            shelves=active_shelves(db),
            actions=trail(db, PAGE),
            areas=known_areas(db),
        )


@pages.post("/shelves")
def shelve() -> Response:
    form = request.form
    duration = parse_duration(_choice(form, "for", SHELF_TIMES) or abort(400, "Say for how long."))
    area, tag = form.get("area") or None, form.get("tag", "").strip() or None
    with _database("rw") as db:
        actions.shelve(
            db, _who(), form.get("reason", ""), duration, area, _choice(form, "kind", Kind), tag
        )
    return redirect(url_for(".shelves"), 303)


@pages.post("/shelves/<int:number>/end")
def unshelve(number: int) -> Response:
    with _database("rw") as db:
        actions.unshelve(db, number, _who())
    return redirect(url_for(".shelves"), 303)


@pages.route("/thresholds", methods=["GET", "POST"])
def thresholds() -> str:
    """Scoring is a POST, so that no link can keep the gateway busy."""
    with _database() as db:
        setups, page = last_setups(db), dict[str, Any](times=PREVIEW_TIMES)
        if request.method == "POST":
            from agent.tuning.forecast import DIALS
            from agent.tuning.study import preview

            setup = setups[_choice(request.form, "area", setups) or abort(400, "Choose an area.")]
            duration = parse_duration(_choice(request.form, "last", PREVIEW_TIMES) or "1h")
            if not _previewing.acquire(blocking=False):
                abort(429, "Another preview is being made. Try again in a minute.")
            try:
                study = preview(db, setup, min(duration, MOST_PREVIEWED * setup.interval))
            finally:
                _previewing.release()
            page |= {"study": study, "dials": DIALS}
    return render_template("thresholds.html", areas=list(setups), **page)


@pages.app_errorhandler(HTTPException)
@pages.app_errorhandler(UserError)
@pages.app_errorhandler(OSError)
def refuse(error: Exception) -> tuple[str, int, list[tuple[str, str]]]:
    if isinstance(error, HTTPException):
        page = render_template("error.html", message=error.description)
        return page, error.code or 500, error.get_headers()
    is_database = isinstance(error, OSError) or isinstance(error.__cause__, sqlite3.Error)
    return render_template("error.html", message=explain(error)), 503 if is_database else 400, []


def _database(mode: Literal["ro", "rw"] = "ro") -> AbstractContextManager[Database]:
    return reading(current_app.config["DATABASE"], mode)


def _who() -> str:
    """Without logins, a name is only what was typed."""
    typed = request.form.get("who", "").strip()
    return g.user or (f"{typed} (console)" if typed else "console")


def _choice(given: Mapping[str, str], key: str, choices: Iterable[str]) -> Any:
    if (value := given.get(key)) and value not in list(choices):
        abort(400, f"The {key} must be one of: {', '.join(choices)}.")
    return value or None


def _id(text: str) -> int:
    return min(max(int(text), 0), LARGEST_ID)
