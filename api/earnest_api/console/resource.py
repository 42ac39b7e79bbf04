"""Serves the console: who is visiting, the form they sent, and the page that answers it."""

import hmac
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.resources import files
from typing import Any

import falcon
import msgspec
import psycopg

from earnest import operators
from earnest.catalog import Error
from earnest.errors import EarnestError
from earnest.pool import Database
from earnest_api.arguments import read_body
from earnest_api.console.forms import read_fields
from earnest_api.console.rendering import environment
from earnest_api.console.visit import UNDECIDED, Visit, link
from earnest_api.operation import Operation
from earnest_api.problems import Problem, as_problem
from earnest_api.replica import Replica

_COOKIE = "earnest_console"
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; frame-ancestors 'none';"
        " base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_ASSETS = {"console.css": "text/css; charset=utf-8", "icon.svg": "image/svg+xml"}
_DOORS = ("sign-in", "enroll")
_SHOWN_ONCE = ("add_key", "invite_operator", "create_webhook", "rotate_webhook_secret")
"""Their answer holds a secret, so it is shown in place of a redirect."""


class Console:
    def __init__(
        self, database: Database, replica: Replica | None, operations: Iterable[Operation], errors: Mapping[str, Error]
    ) -> None:
        self._database = database
        self._replica = replica
        self._errors = errors
        self._operations = {o.route.name: o for o in operations if not (o.caller or o.takes_secret)}
        self._templates = environment()
        self._pages = {name.removesuffix(".html") for name in self._templates.list_templates() if name[0] != "_"}

    def on_get(self, req: falcon.Request, resp: falcon.Response, page: str = "") -> None:
        page = page or "overview"
        resp.set_headers(_HEADERS)
        if page in _ASSETS:
            resp.data, resp.content_type = files(__package__).joinpath(page).read_bytes(), _ASSETS[page]
            resp.cache_control = ["max-age=300"]
            return
        cookie = req.cookies.get(_COOKIE)
        visit = Visit(self._database, self._replica, self._operations, page, {}, cookie or secrets.token_hex(32))
        # Another site's POST comes without the cookie, and a new one would sign the operator out.
        if not cookie and req.method == "GET":
            _set_cookie(req, resp, visit.cookie)
        try:
            visit.query = read_fields(req.query_string)
            self._serve(visit, req, resp)
        except Exception as error:
            problem = self._explain(error, resp)
            if problem.name in ("unauthorized", "operator_required"):
                _redirect(resp, link("sign-in"))
            else:
                self._render(visit, resp, "_problem", problem=problem)

    on_post = on_get

    def _serve(self, visit: Visit, req: falcon.Request, resp: falcon.Response) -> None:
        if visit.page not in _DOORS:
            visit.require_operator()
        if visit.page == "download" and (name := f"{visit.query.get('of')}_csv") in self._operations:
            visit.call(name, visit.query).export(resp)
        elif visit.page not in self._pages:
            raise Problem("unknown_route", "there is no such page", "Check the address.")
        elif req.method == "GET":
            self._render(visit, resp, visit.page)
        else:
            visit.sent = read_fields(read_body(req).decode("latin-1"))
            if not hmac.compare_digest(visit.sent.get("_csrf", "").encode(), visit.csrf.encode()):
                raise Problem("stale_form")
            try:
                shown = self._let_in(visit, req, resp) if visit.page in _DOORS else self._act(visit, resp)
            except (Problem, EarnestError, psycopg.Error) as error:
                problem = self._explain(error, resp)
                shown = {"problem": problem}
                if problem.name not in UNDECIDED:
                    visit.sent.pop("_key", None)
            if shown is not None:
                self._render(visit, resp, visit.page, **shown)

    def _act(self, visit: Visit, resp: falcon.Response) -> dict[str, Any] | None:
        """What the page shows besides itself. None after a redirect."""
        action = visit.sent.get("_action", "")
        if "_preview" in visit.sent:
            return {}
        answer = msgspec.json.decode(visit.call(action, visit.sent).answer())
        if action in _SHOWN_ONCE:
            visit.sent = {}
            return {"answer": answer}
        then = visit.sent.get("_then", "")
        carried = {name: visit.sent.get(name) for name in visit.sent.get("_carry", "").split()} | {"done": action}
        _redirect(resp, link(then, **carried) if then in self._pages else visit.here(**carried))
        return None

    def _let_in(self, visit: Visit, req: falcon.Request, resp: falcon.Response) -> dict[str, Any] | None:
        def given(name: str) -> str:
            return visit.sent.get(name, "")

        if visit.page == "sign-in":
            sign_in = operators.sign_in(self._database, given("operator"), given("password"), given("code"))
        elif not given("enrollment"):
            return {"enrollment": operators.accept_invitation(self._database, given("invitation"))}
        else:
            try:
                if given("password") != given("password_again"):
                    raise Problem("invalid_argument", "the two passwords differ", "Type them again.")
                sign_in = operators.enroll(self._database, given("enrollment"), given("password"), given("code"))
            except (Problem, EarnestError, psycopg.Error) as error:
                # The invitation is used up, so the same secret is shown again.
                enrollment = operators.resume_enrollment(self._database, given("enrollment"))
                return {"problem": self._explain(error, resp), "enrollment": enrollment}
        # A sign-in that this one replaces would otherwise live on, out of reach.
        with suppress(psycopg.Error):
            visit.call("sign_out", {}).answer()
        _set_cookie(req, resp, sign_in.token)
        _redirect(resp, link("overview"))
        return None

    def _explain(self, error: Exception, resp: falcon.Response) -> Problem:
        problem = as_problem(error)
        if problem.name == "idempotency_mismatch":
            problem = Problem(problem.name, "this form was sent before, with other values", "Send it again to do both.")
        known = self._errors.get(problem.name, self._errors["internal_error"])
        # A browser would ask for a password of its own.
        resp.status = 403 if known.http_status == 401 else known.http_status
        return Problem(problem.name, problem.detail or known.message, problem.hint or known.hint, problem.position)

    def _render(self, visit: Visit, resp: falcon.Response, page: str, **shown: object) -> None:
        context = {"problem": None, "answer": None, "enrollment": None} | shown
        resp.text = self._templates.get_template(f"{page}.html").render(context, v=visit, query=visit.query)
        resp.content_type = falcon.MEDIA_HTML


def _set_cookie(req: falcon.Request, resp: falcon.Response, value: str) -> None:
    """Never sent in the clear, but on this machine."""
    is_local = req.host in ("localhost", "127.0.0.1", "::1") and req.forwarded_scheme != "https"
    resp.set_cookie(_COOKIE, value, path="/console", secure=not is_local, http_only=True, same_site="Lax")


def _redirect(resp: falcon.Response, location: str) -> None:
    resp.status = falcon.HTTP_SEE_OTHER
    resp.set_header("Location", location)
