"""The survey's tables: every row in a file, and the worst on the terminal."""

import csv
from collections.abc import Sequence
from pathlib import Path

import click
from tabulate import tabulate

from bench.survey.compare import Comparison

_SHOWN = 15

Row = dict[str, object]


def describe(found: Comparison, sides: Sequence[str]) -> Row:
    row: Row = {"work": str(found)}
    for side, timing in zip(sides, found.sides, strict=True):
        row |= {f"ms, {side}": round(timing.seconds * 1e3, 3), f"rows, {side}": timing.rows}
    return row | {f"x {side}": round(found.ratio(place), 2) for place, side in enumerate(sides) if place}


def rank(title: str, rows: list[Row], by: str, file: Path) -> None:
    rows = sorted(rows, key=lambda row: -float(str(row[by])))
    with file.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    shown = [{name: value for name, value in row.items() if not name.startswith("rows")} for row in rows[:_SHOWN]]
    click.echo(f"{title}. All {len(rows)} are in {file}\n\n{tabulate(shown, 'keys', 'github')}\n")
