"""The command's flags. Nothing slow is imported here, because `earnest --help` loads this module."""

import codecs
from typing import Any, BinaryIO

import click


def _text_encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "text".encode(name)
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"{name!r} is not a text encoding. Try cp1252 or utf-16.") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _name(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    """Left to the database, a bad --kind would be blamed on the file's first row."""
    if name is not None and not (name.strip() and name.isprintable()):
        raise click.BadParameter(f"{name!r} is empty or has characters that cannot be printed.")
    return name


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--user-column", metavar="NAME", help="Column of the user.  [default: user]")
@click.option("--time-column", metavar="NAME", help="Column of the time.  [default: occurred_at]")
@click.option("--value-column", metavar="NAME", help="Column of the value.  [default: value, or else 1]")
@click.option("--kind-column", metavar="NAME", help="Column of the kind.  [default: kind]")
@click.option("--ref-column", metavar="NAME", help="Column of the sample's own id.  [default: ref]")
@click.option("--source-column", metavar="NAME", help="Column of the source.  [default: source]")
@click.option("--kind", metavar="KIND", callback=_name, help="One kind for every row, instead of a column.")
@click.option("--source", metavar="SOURCE", callback=_name, help="One source for every row, instead of a column.")
@click.option("--blank-value", type=click.IntRange(0), metavar="N", help="What an empty value means, such as 0.")
@click.option("--timezone", metavar="ZONE", callback=_name, help="Zone of times with no offset, and of new users.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024, if the file does not show.")
@click.option("--decimal-comma/--decimal-point", default=None, help="How to read 1,234, if the file does not show.")
@click.option("--encoding", metavar="NAME", default="utf-8", callback=_text_encoding, help="[default: utf-8]")
@click.option("--format", type=click.Choice(["csv", "jsonl"]), help="[default: by the file's first lines]")
@click.option("--dry-run", is_flag=True, help="Check every row and print the summary, but keep nothing.")
def import_command(file: BinaryIO, timezone: str | None, dry_run: bool, **flags: Any) -> None:
    """Load samples from a CSV or JSON Lines file.

    Either every row is loaded or none is, and loading a file again is safe. A FILE of - is standard input.
    """
    from earnest.importer.job import import_file
    from earnest.importer.options import Options

    for field in ("kind", "source"):
        if flags[field] is not None and flags[f"{field}_column"] is not None:
            raise click.UsageError(f"Pass --{field} or --{field}-column, not both.")
    click.echo(import_file(file, Options(**flags), timezone, dry_run))
