"""`earnest import`."""

import codecs
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from earnest.importer.layouts import PROGRAMME, SAMPLES
from earnest.importer.options import COLUMN_OPTIONS, FIXED_FIELDS, Options

_FIELD_OF_FLAG = {option: field for field, option in COLUMN_OPTIONS.items()} | {field: field for field in FIXED_FIELDS}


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


def _columns(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        field, _, name = (part.strip() for part in pair.partition("="))
        if not (field and name):
            raise click.BadParameter(f"{pair!r} is not FIELD=NAME, such as amount=Points.")
        if columns.setdefault(field, name) != name:
            raise click.BadParameter(f"{field!r} is given two columns.")
    return columns


def _one_file(_context: click.Context, _option: click.Parameter, files: tuple[BinaryIO, ...]) -> BinaryIO | None:
    """Left to click, the last would win, and the others be dropped in silence."""
    if len(files) > 1:
        raise click.BadParameter("takes one file. Import the next with a command of its own.")
    return files[0] if files else None


def _file_option(name: str, holds: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(name, type=click.File("rb"), multiple=True, callback=_one_file, metavar="FILE", help=holds)


@click.command("import")
@click.argument("samples", metavar="[FILE]", type=click.File("rb"), required=False)
@_file_option("--users", "Users: user, timezone?, telegram_id?, joined_at?")
@_file_option("--balances", "Opening balances: user, currency, amount")
@_file_option("--codes", "Referral codes: user, code")
@_file_option("--referrals", "Referrals: referee, referrer, status?, referred_at?")
@_file_option("--completions", "Completed tasks: user, task, completed_at?")
@_file_option("--streaks", "Streaks: user, task, current, longest?, last_day")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="FIELD=NAME",
    help="Column of any field: amount=Points, or for one file, codes.user=Owner. Repeat it for each.",
)
@click.option("--user-column", metavar="NAME", help="Column of the user.  [default: user]")
@click.option("--time-column", metavar="NAME", help="Column of the time.  [default: occurred_at]")
@click.option("--value-column", metavar="NAME", help="Column of the value.  [default: value, or else 1]")
@click.option("--kind-column", metavar="NAME", help="Column of the kind.  [default: kind]")
@click.option("--ref-column", metavar="NAME", help="Column of the sample's own id.  [default: ref]")
@click.option("--source-column", metavar="NAME", help="Column of the source.  [default: source]")
@click.option("--kind", metavar="KIND", callback=_name, help="One kind for every row, instead of a column.")
@click.option("--source", metavar="SOURCE", callback=_name, help="One source for every row, instead of a column.")
@click.option("--currency", metavar="CODE", callback=_name, help="One currency for every balance.")
@click.option("--task", metavar="TASK", callback=_name, help="One task for every completion and streak.")
@click.option("--blank-value", type=click.IntRange(0), metavar="N", help="What an empty value means, such as 0.")
@click.option("--timezone", metavar="ZONE", callback=_name, help="Zone of times with no offset, and of new users.")
@click.option("--day-first/--month-first", default=None, help="How to read 01/02/2024, if the file does not show.")
@click.option("--decimal-comma/--decimal-point", default=None, help="How to read 1,234, if the file does not show.")
@click.option("--encoding", metavar="NAME", default="utf-8", callback=_text_encoding, help="[default: utf-8]")
@click.option("--format", type=click.Choice(["csv", "jsonl"]), help="[default: by the file's first lines]")
@click.option("--dry-run", is_flag=True, help="Check every row and print the summary, but keep nothing.")
def import_command(timezone: str | None, dry_run: bool, **flags: Any) -> None:
    """Either every row of every file is loaded or none is, and loading a file again is safe. FILE holds samples, and a
    FILE of - is standard input.
    """
    from earnest.importer.job import import_files

    # Samples come last, so that they find their users in the right zones, and the tasks already completed.
    given = [(flags.pop(layout.name), layout) for layout in (*PROGRAMME, SAMPLES)]
    files = [(stream, Options(layout, **flags)) for stream, layout in given if stream]
    if not files:
        raise click.UsageError("Name a FILE of samples, or a programme's files with --users, --balances and so on.")
    if len({stream.fileno() for stream, _ in files}) < len(files):
        raise click.UsageError("Only one file can be standard input.")
    _require_flags_apply([options for _, options in files], flags)
    click.echo(import_files(files, timezone, dry_run))


def _require_flags_apply(files: list[Options], flags: dict[str, Any]) -> None:
    """A flag that changes nothing is a mistake, which an import that cannot be undone should not pass over."""
    fields = dict.fromkeys(name for options in files for name in options.layout.fields)
    qualified = [f"{options.layout.name}.{name}" for options in files for name in options.layout.fields]
    meant = {f"--{flag.replace('_', '-')}": field for flag, field in _FIELD_OF_FLAG.items() if flags[flag] is not None}
    for flag, field in (meant | {f"--column {field}": field for field in flags["columns"]}).items():
        if field not in (*fields, *qualified):
            raise click.UsageError(f"{flag} fits none of the files given. Their fields are {', '.join(fields)}.")
    for options in files:
        for field in options.fixed_values().keys() & options.named_columns().keys():
            raise click.UsageError(f"Pass --{field} or name its column, not both.")
