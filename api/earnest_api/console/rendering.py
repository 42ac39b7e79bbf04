"""The templates, and what they format with."""

import re
from collections.abc import Iterable, Sequence
from decimal import MAX_PREC, Decimal, localcontext

import segno
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from earnest_api.console.forms import Form, duration_in_words
from earnest_api.console.visit import link


def number(value: str | int | None, signed: bool = False) -> str:
    """Every digit is kept."""
    return "" if value is None else f"{Decimal(value):{'+' if signed else ''},f}".replace("-", "\N{MINUS SIGN}")


def when(time: str | None) -> Markup:
    """Of a time as the API writes it: in UTC."""
    return (
        Markup('<time datetime="{0}" title="{0}">{1}</time>').format(time, time[:16].replace("T", " "))
        if time
        else Markup()
    )


def words(name: str | None) -> str:
    return (name or "").replace("_", " ")


def total(amounts: Iterable[str | int]) -> str:
    with localcontext(prec=MAX_PREC):
        return f"{sum(map(Decimal, amounts), Decimal()):f}"


def scale(values: Iterable[str | int]) -> list[str]:
    """A chart's three marks, from the top, which is the next number whose half is round too."""
    most = max((amount for amount in map(Decimal, values) if amount > 0), default=Decimal(1))
    top = next(top for n in (2, 4, 6, 8, 10) if (top := Decimal(n).scaleb(most.adjusted())) >= most)
    return [f"{mark.normalize():f}" for mark in (top, top / 2, Decimal())]


def with_headings(cells: Markup, headings: Sequence[str]) -> Markup:
    """A narrow screen shows a row as a card, so each cell carries its heading. One that starts with # is a number's."""
    labels = iter(headings)

    def labelled(_: re.Match[str]) -> str:
        label = next(labels, "")
        return f'<td data-label="{escape(label.lstrip("#"))}"' + (' class="number"' if label.startswith("#") else "")

    # Users' text is already escaped, so every "<td" is the template's.
    return Markup(re.sub("<td", labelled, cells))


def qr_code(text: str) -> Markup:
    """Nothing, where a long name makes the text too much for one."""
    try:
        code = segno.make(text, error="m")
    except segno.DataOverflowError:
        return Markup()
    return Markup(code.svg_inline(omitsize=True, light="#fff", svgclass="qr", title="QR code"))


def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("earnest_api.console"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: "" if value is None else value,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {f.__name__: f for f in (number, when, words, total, scale, with_headings, qr_code)}
    templates.filters["duration"] = duration_in_words
    templates.globals |= {"link": link, "Form": Form}
    return templates
