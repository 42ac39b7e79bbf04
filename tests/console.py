"""The console over plain HTTP, read and filled in as a browser would."""

import re
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from importlib.resources import files

import httpx
import psycopg
import pytest

from api import Api, serving, value
from earnest.keyring import new_key
from earnest_api.console.visit import link
from foreground import LOOPBACK
from staff import Operator, enrolled

COOKIE = "earnest_console"
ROLES = ("viewer", "reviewer", "admin")
TEMPLATES = {
    path.name.removesuffix(".html"): path.read_text() for path in (files("earnest_api.console") / "templates").iterdir()
}
PAGES = {name for name in TEMPLATES if not name.startswith("_")}
DOORS = {"sign-in", "enroll"}


@dataclass
class Form:
    url: str
    fields: dict[str, str | list[str]] = field(default_factory=dict)
    """What it would send untouched. Boxes are a list of those ticked."""
    invalid: list[str] = field(default_factory=list)


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.response, self.status, self.html = response, response.status_code, response.text
        self.tags, self.links, self.forms, self._texts = set(), [], [], []
        self._form = self._select = self._textarea = None
        self.feed(self.html)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        self.tags.add(tag)
        self.links += [given[name] for name in ("href", "src") if name in given]
        self._texts.append(" ")
        if tag == "form":
            self._form = Form(given["action"])
            self.forms.append(self._form)
        if not self._form:
            return
        fields, name = self._form.fields, given.get("name")
        if "aria-invalid" in given:
            self._form.invalid.append(name)
        if given.get("type") == "checkbox":
            fields[name] = (fields.get(name) or [""]) + [given["value"]] * ("checked" in given)
        elif tag == "input":
            fields[name] = given.get("value", "")
        elif tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in given or self._select not in fields):
            fields[self._select] = given["value"]
        elif tag == "textarea":
            self._textarea = name

    def handle_endtag(self, tag):
        if tag == "form":
            self._form = None

    def handle_data(self, data):
        if self._textarea:
            self._form.fields[self._textarea], self._textarea = data.removeprefix("\n").replace("\n", "\r\n"), None
        self._texts.append(data)

    @property
    def actions(self):
        return {form.fields["_action"] for form in self.forms if "_action" in form.fields}

    @property
    def refusal(self):
        found = re.search(r'role="alert">(.*?)</div>', self.html, re.DOTALL)
        return found and Page(httpx.Response(200, text=found[1])).text

    @property
    def secret(self):
        found = re.search(r'class="secret"[^>]*>([^<]*)', self.html)
        return found and found[1]

    def form(self, action=None, /, **having):
        """The first that calls the function, and has those fields."""
        wanted = ({"_action": action} | having).items()
        found = [form for form in self.forms if all(form.fields.get(name) == text for name, text in wanted)]
        assert found, self.text
        return found[0]


class Tab(httpx.Client):
    def __init__(self, port, token=None):
        super().__init__(base_url=f"http://127.0.0.1:{port}", follow_redirects=True, timeout=30, **LOOPBACK)
        if token:
            self.cookies.set(COOKIE, token, "127.0.0.1", "/console")

    def open(self, page, /, **query):
        return Page(self.get(page if page.startswith("/") else link(page, **query)))

    def submit(self, form, /, **typed):
        assert {name for name in typed if not name.startswith(("_preview", "reviews."))} <= set(form.fields)
        return Page(self.post(form.url, data=form.fields | typed))

    def crawl(self, *also):
        """Follows the links from the overview: one of those to each page with the same parameters."""
        queue, kinds = ["/console", *also], []
        for address in queue:
            page = self.open(address)
            yield address, page
            for target in map(httpx.URL, page.links):
                named = {name: text for name, text in target.params.items() if name in ("status", "kind", "of")}
                kind = (target.path, sorted(target.params), named)
                if target.path.startswith("/console/") and kind not in kinds:
                    kinds.append(kind)
                    queue.append(str(target))


def page_of(address):
    return httpx.URL(address).path.removeprefix("/console").strip("/") or "overview"


@dataclass
class Site:
    db: psycopg.Connection
    api: Api
    staff: dict[str, Operator]
    """One of each role, named for it."""
    _tabs: ExitStack

    def tab(self, role="admin", token=None):
        return self._tabs.enter_context(
            closing(Tab(self.api.base_url.port, token or (role and self.staff[role].token)))
        )

    def value(self, query, *parameters):
        return value(self.db, query, *parameters)


@contextmanager
def site(server, template):
    """A new installation with its API, for the tests of a module to share."""
    with server.temporary_database(template) as name, pytest.MonkeyPatch.context() as patch:
        patch.setenv("EARNEST_ENCRYPTION_KEYS", new_key())
        with (
            psycopg.connect(server.url(name), autocommit=True) as db,
            serving(server.url(name)) as api,
            ExitStack() as tabs,
        ):
            yield Site(db, api, {role: enrolled(db, role, role) for role in ROLES}, tabs)


def name_everything(db, name, number):
    """Gives the name to one thing of each kind, and leaves a case on each review page."""
    for statement in (
        "earnest.create_currency(%(name)s, 0)",
        "earnest.set_withdrawal_policy(%(name)s)",
        "earnest.set_referral_policy(%(name)s, 5, activates_on => 'joining', min_time => '1 day')",
        "earnest.upsert_user(%(name)s, telegram_id => %(number)s)",
        "earnest.set_preferences(%(name)s, display_name => left(%(name)s, 64))",
        "earnest.upsert_user('friend ' || %(number)s)",
        "earnest.attach_referral('friend ' || %(number)s, earnest.referral_code(%(name)s))",
        "earnest.grant_reward(%(name)s, %(name)s, 100, %(name)s, reason => %(name)s, reference => %(name)s,"
        " memo => %(name)s)",
        "earnest.create_task(%(name)s, %(name)s, 1, verified_by => 'review', description => %(name)s)",
        "earnest.claim_task(%(name)s, %(name)s, 'key', %(name)s)",
        "earnest.create_box(%(name)s, %(name)s, jsonb_build_array(jsonb_build_object("
        " 'label', %(name)s::text, 'amount', 1, 'weight', 1)), '1 day')",
        "earnest.open_box(%(name)s, %(name)s, 'key')",
        "earnest.request_withdrawal(%(name)s, (earnest.quote_withdrawal(%(name)s, %(name)s, 10)).id, 'first')",
        "earnest.reject_withdrawal(w.id, w.version, %(name)s) from earnest.user_withdrawals(%(name)s) w",
        "earnest.request_withdrawal(%(name)s, (earnest.quote_withdrawal(%(name)s, %(name)s, 10)).id, 'second')",
        "earnest.request_correction(%(name)s, %(name)s, 1, %(name)s, %(name)s)",
        "earnest.record_arrivals(jsonb_build_array(jsonb_build_object("
        " 'user', %(name)s::text, 'kind', %(name)s::text, 'occurred_at', earnest_private.clock())))",
        "earnest.create_leaderboard(%(name)s, 'samples', arrival_kind => %(name)s)",
        "earnest.create_broadcast(%(name)s, 'Hello')",
        "earnest.create_webhook(%(name)s, 'http://127.0.0.1/' || repeat('x', 200), '\\x00')",
        "earnest.create_api_key(%(name)s)",
        "earnest.invite_operator(%(name)s, 'viewer')",
    ):
        db.execute(f"select {statement}", {"name": name, "number": number})
    db.execute("call earnest.work()")
