"""Tells what the database made of a file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import MAX_PREC, localcontext

from earnest.importer.layouts import SAMPLES, Layout
from earnest.importer.loader import Answer

_OUTCOMES = {
    "added": "new",
    "updated": "filled in",
    "present": "already there",
    "empty": "empty",
    "erased": "skipped for erased users",
}


def describe(layout: Layout, answers: list[Answer], notes: Iterable[str]) -> list[str]:
    counts: Counter[str] = Counter()
    for answer in answers:
        counts.update({name: count for name, count in answer.items() if isinstance(count, int)})
    if layout is SAMPLES:
        return [*_describe_samples(counts), *notes]
    shown = [outcome for outcome in _OUTCOMES if counts[outcome] or outcome in ("added", "present")]
    outcomes = ", ".join(f"{counts[outcome]:,} {_OUTCOMES[outcome]}" for outcome in shown)
    return [f"{_read(layout, counts.total())}: {outcomes}.", *(f"  {line}" for line in (*_money(answers), *notes))]


def _read(layout: Layout, count: int) -> str:
    return f"Read {count:,} {layout.noun if count == 1 else layout.name}"


def _describe_samples(counts: Counter[str]) -> Iterator[str]:
    def listed(*names: str) -> str:
        return ", ".join(f"{counts[name]:,} {name}" for name in names)

    total = counts["stored"] + counts["revised"] + counts["duplicate"]
    yield f"{_read(SAMPLES, total)}: {listed('stored', 'revised', 'duplicate')}."
    yield f"Of those stored or revised: {listed('historical', 'future', 'queued')} for the worker."
    yield f"New users: {counts['users_created']:,}."


def _money(answers: list[Answer]) -> Iterator[str]:
    for currency in sorted({answer["currency"] for answer in answers if "currency" in answer}):
        # Python's default would round to 28 digits.
        with localcontext(prec=MAX_PREC):
            added, present = (
                sum(answer[column] for answer in answers if answer["currency"] == currency)
                for column in ("amount_added", "amount_present")
            )
        yield f"{currency}: {added:,f} new, {present:,f} already there."
