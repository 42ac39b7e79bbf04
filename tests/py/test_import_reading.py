"""What `earnest import` makes of a file, before any database sees it."""

import csv
import io
import json
import random
import tracemalloc
from datetime import datetime, timedelta
from decimal import Decimal

import pytest

from earnest.errors import EarnestError
from earnest.importer import input_file
from earnest.importer.input_file import MAX_ROW_CHARACTERS, open_input
from earnest.importer.options import Options
from earnest.importer.reader import Reader

pytestmark = pytest.mark.once

HEADER = "user,kind,occurred_at,value\n"
ROW = "ann,steps,2024-01-13 08:30,5\n"
ROWS = "ann,steps,2024-01-02 08:30,1234.5\nJosé,steps,2024-01-13 18:05,20\n"
CLEAN = [
    ("ann", "steps", datetime.fromisoformat("2024-01-02 08:30"), Decimal("1234.5")),
    ("José", "steps", datetime.fromisoformat("2024-01-13 18:05"), Decimal(20)),
]


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def read(content, **flags):
    """The file's chunks, and the notes for its summary."""
    options = Options(**flags)
    content = content.encode() if isinstance(content, str) else content
    with open_input(io.BytesIO(content) if isinstance(content, bytes) else content, options.encoding) as file:
        reader = Reader(file, options)
        return list(reader.chunks()), list(reader.notes())


def samples(content, **flags):
    return [sample for chunk in read(content, **flags)[0] for sample in chunk.items]


def meanings(content, **flags):
    return [
        (sample.user, sample.kind, datetime.fromisoformat(sample.occurred_at), Decimal(sample.value or 1))
        for sample in samples(content, **flags)
    ]


def refusal(content, **flags):
    with pytest.raises(EarnestError) as raised:
        read(content, **flags)
    return str(raised.value)


def with_times(*times):
    return HEADER + "".join(f'ann,steps,"{time}",1\n' for time in times)


def with_values(*values):
    return "user;kind;occurred_at;value\n" + "".join(f"ann;steps;2024-01-13;{value}\n" for value in values)


def json_lines(*changes):
    sample = {"user": "ann", "kind": "steps", "occurred_at": "2024-01-13"}
    return "".join(json.dumps(sample | change) + "\n" for change in changes)


SAVED_AS = {
    "plain": HEADER + ROWS,
    "no final newline": HEADER + ROWS.rstrip(),
    "CRLF": (HEADER + ROWS).replace("\n", "\r\n"),
    "CR": (HEADER + ROWS).replace("\n", "\r"),
    "byte-order mark": '\ufeff"user",kind,occurred_at,value\n' + ROWS,
    "semicolons and decimal commas": (HEADER + ROWS).replace(",", ";").replace(".", ","),
    "tabs": (HEADER + ROWS).replace(",", "\t"),
    "bars": (HEADER + ROWS).replace(",", "|"),
    "declared separator": "sep=~\n" + (HEADER + ROWS).replace(",", "~"),
    "padded": (HEADER + ROWS).replace(",", " , "),
    "title": 'Steps, by user, for "January",,\nExported,2024-02-01\n,,,\n' + HEADER + ROWS,
    "empty rows": "\n" + HEADER + "\n" + ROWS.replace("\n", "\n,,,\n \n"),
    "header case": "USER,Kind,Occurred At,Value\n" + ROWS,
    "wrapped header": 'user,kind,"occurred\nat",value\n' + ROWS,
    "separator after each row": HEADER + ROWS.replace("\n", ",\n"),
    "spare column": "note," + HEADER + "".join(f'"a, ""b""\nc",{row}\n' for row in ROWS.splitlines()),
    "American": HEADER + 'ann,steps,1/2/2024 8:30 AM,"1,234.5"\nJosé,steps,1/13/2024 6:05 PM,20\n',
    "German": "user;kind;occurred_at;value\nann;steps;02.01.2024 08:30;1.234,5\nJosé;steps;13.01.2024 18:05;20\n",
    "JSON Lines": '{"user":"ann","kind":"steps","occurred_at":"2024-01-02T08:30","value":1234.5}\n\n'
    '{"value":"20","user":"Jos\\u00e9","kind":"steps","occurred_at":"13 Jan 2024 18:05","more":[{}]}',
}


@pytest.mark.parametrize("block_bytes", [1, 7, input_file.BLOCK_BYTES])
@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_clean_result(form, block_bytes, monkeypatch):
    monkeypatch.setattr(input_file, "BLOCK_BYTES", block_bytes)
    assert meanings(SAVED_AS[form]) == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(encoding):
    content = (HEADER + ROWS).encode(encoding)
    assert "--encoding" in refusal(content)
    assert meanings(content, encoding=encoding) == CLEAN


def test_flags_name_the_columns_and_fix_kind_and_source():
    flags = {"user_column": "id", "time_column": "When", "value_column": "n", "ref_column": "row"}
    (sample,) = samples("Id,When,N,row\n007,2024-01-13,5,a\n", kind="steps", source="watch", **flags)
    assert (sample.user, sample.kind, sample.occurred_at) == ("007", "steps", "2024-01-13")
    assert (sample.value, sample.ref, sample.source) == ("5", "a", "watch")


def test_the_notes_tell_what_was_decided_assumed_and_passed_over():
    _, notes = read("Report\nuser,kind,occurred_at,steps\nann,steps,1/2/2024,5\nann,steps,1/13/2024,6\n")
    assert notes == [
        "Skipped what stands above the header on line 2.",
        "Read dates as month-first, because of '1/13/2024' on line 4.",
        "Found no value for 2 of the samples: each counts as 1. See --value-column.",
        "Ignored columns: 'steps'.",
    ]


@pytest.mark.parametrize(
    ("spelling", "meaning"),
    [
        ("2024-01-13", "2024-01-13T00:00"),
        ("2024/1/13 7:05", "2024-01-13T07:05"),
        ("2024-01-13 12:00 AM", "2024-01-13T00:00"),
        ("2024-01-13 12:30:15\N{NARROW NO-BREAK SPACE}p.m.", "2024-01-13T12:30:15"),
        ("13-Jan-24 6pm", "2024-01-13T18:00"),
        ("January 13th, 2024 at 6:05 PM", "2024-01-13T18:05"),
        ("Sat, 13 Jan 2024 18:05:00 +0530", "2024-01-13T18:05+05:30"),
        ("13. 1. 2024, 18:05", "2024-01-13T18:05"),
        ("2024-01-13 18:05:00.25+00", "2024-01-13T18:05:00.25Z"),
        ("2024-01-13t18:05:00,5z", "2024-01-13T18:05:00.5Z"),
        ("2024-01-13 18:05 UTC", "2024-01-13T18:05Z"),
        ("1/13/24 18:05 GMT-8", "2024-01-13T18:05-08:00"),
        ("5/5/2024", "2024-05-05T00:00"),
    ],
)
def test_a_time_keeps_its_meaning_in_any_spelling(spelling, meaning):
    assert meanings(with_times(spelling))[0][2] == datetime.fromisoformat(meaning)


def test_a_date_that_reads_both_ways_needs_a_flag():
    content = with_times("01/02/2024", "03/04/2024")
    assert "line 2: occurred_at '01/02/2024' could be 2024-02-01 (--day-first) or 2024-01-02" in refusal(content)
    assert samples(content, day_first=True)[0].occurred_at == "2024-02-01"
    assert samples(content, day_first=False)[0].occurred_at == "2024-01-02"


@pytest.mark.parametrize("stream", [io.BytesIO, Pipe])
@pytest.mark.parametrize(("last", "first"), [("13/02/2024", "2024-02-01"), ("02/13/2024", "2024-01-02")])
def test_the_last_row_of_a_long_file_decides_its_first_date(stream, last, first):
    found = samples(stream(with_times(*["01/02/2024"] * 12_000, last).encode()))
    assert [sample.occurred_at for sample in found] == [first] * 12_000 + ["2024-02-13"]


@pytest.mark.parametrize(
    ("spellings", "flags", "values"),
    [
        (["1,234", "2.5"], {}, ["1234", "2.5"]),
        (["1,234", "2,5"], {}, ["1.234", "2.5"]),
        (["1.234", "1.000.000"], {}, ["1234", "1000000"]),
        (["1,234"], {"decimal_comma": True}, ["1.234"]),
        (["1,234"], {"decimal_comma": False}, ["1234"]),
        (["1 234", "1'234", "12,34,567", "+5", ".5"], {}, ["1234", "1234", "1234567", "5", "0.5"]),
        (["1.5E+3"], {}, ["1500"]),
        (["", "5"], {"blank_value": 0}, ["0", "5"]),
        (["9007199254740993", "0.000000000000000001"], {}, ["9007199254740993", "0.000000000000000001"]),
    ],
)
def test_a_value_is_read_digit_for_digit(spellings, flags, values):
    assert [sample.value for sample in samples(with_values(*spellings), **flags)] == values


def test_json_numbers_stay_exact_and_a_missing_value_is_one():
    content = json_lines({"value": 0, "user": 42}, {"value": 10**30 + 1}, {"value": None}, {})
    found = samples(content.replace(": 0", ": 0.100000000000000000001"))
    assert [sample.value for sample in found] == ["0.100000000000000000001", str(10**30 + 1), "1", "1"]
    assert found[0].user == "42"


def test_a_json_key_may_first_appear_late_in_the_file():
    found = samples(json_lines(*[{}] * 3_000, {"id": "a", "value": 5}), ref_column="id", blank_value=0)
    assert [(sample.ref, sample.value) for sample in found] == [(None, "0")] * 3_000 + [("a", "5")]


def test_separate_accents_are_joined_in_a_kind_and_pointed_out_in_an_id():
    (chunk,), notes = read(json_lines({"kind": "cafe\u0301"}, {"kind": "caf\xe9", "user": "Jose\u0301"}))
    assert [(sample.user, sample.kind) for sample in chunk.items] == [("ann", "caf\xe9"), ("Jose\u0301", "caf\xe9")]
    assert "(not NFC) as they are, first on line 2." in notes[-1]


REFUSED = [
    ("", {}, "the file is empty"),
    ("Id,When\n1,2024-01-13\n", {}, "line 1: found no column named 'user', 'occurred_at', 'kind' among 'Id', 'When'"),
    (HEADER + ROW, {"ref_column": "id"}, "line 1: found no column named 'id'"),
    ("user,User,kind,occurred_at\n", {}, "line 1: more than one column could hold the user"),
    (ROW + HEADER + ROW, {}, "line 1: this looks like a sample, but the header is below it, on line 2"),
    ("user,kind,occurred_at\nann,steps,2024-01-13\n" + HEADER + ROW, {}, "line 3: the row has 4 cells"),
    (HEADER + ROW + "ann,steps,2024-01-13,1,234\n", {}, "line 3: the row has 5 cells, but the header has 4"),
    (HEADER + ROW + "ann,steps", {}, "line 3: the row has 2 cells"),
    (HEADER + ROW + "Total,,,5\n", {}, "line 3: occurred_at is empty"),
    (HEADER + '"ann,steps,2024-01-13,5\n' + ROW, {}, "line 2: a quote is opened and never closed"),
    (HEADER + ROW + '"ann,steps,2024-01-13,5\n"bob",steps,2024-01-13,5\n', {}, "line 3: a quote is not closed"),
    (HEADER + ROW + ROW.replace("ann", "a\0"), {}, "line 3: user 'a\\x00' contains a NUL"),
    (HEADER + ROW.replace("ann", "1.50396E+09"), {}, "line 2: user '1.50396E+09' is an id that was turned into"),
    (HEADER + ROW + ROW.replace("steps", "Steps"), {}, "line 3: kind 'Steps' and 'steps' on line 2 would be two"),
    ((HEADER + ROW * 5_000).encode() + b"Jos\xe9,steps,2024-01-13,5\n", {}, "line 5002: this is not utf-8 text"),
    (with_times("13/01/2024", "01/13/2024"), {}, "line 3: occurred_at '01/13/2024' is month-first, but '13/01/2024'"),
    (with_times("13/01/2024"), {"day_first": False}, "line 2: occurred_at '13/01/2024' does not fit --month-first"),
    (with_times("13/01/24"), {}, "could start with its day or with its year"),
    (with_times("1/13/2024", "2/30/2024"), {}, "line 3: occurred_at '2/30/2024' is not a date"),
    (with_times("45304.5"), {}, "is a bare number"),
    (with_times("2024-01-13 18:05 CST"), {}, "A zone must be an offset"),
    (with_times("2024-01-13 13:05 PM"), {}, "has no time of day"),
    (with_times("2024-01-13\n2024-01-14"), {}, "contains a line break"),
    (with_values("5", "1,234"), {}, "line 3: value '1,234' could be 1234 (--decimal-point) or 1.234 (--decimal-comma)"),
    (with_values("2,5", "2.5"), {}, "line 3: value '2.5' is decimal-point, but '2,5' on line 2"),
    (with_values("5", ""), {}, "line 3: value is empty"),
    (with_values("5", "NaN"), {}, "line 3: value 'NaN' is not a number"),
    (with_values("5%"), {}, "line 2: value '5%' is not a number"),
    ('[{"user": "ann"}]', {}, "one JSON array"),
    (json_lines({}) + '\n{"user": "bob"\n', {}, """line 3: '{"user": "bob"' is not one whole JSON object"""),
    (json_lines({}) + "5\n", {}, "line 2: '5' is not one whole JSON object"),
    (json_lines({}) + '{"a":' + "[" * 100_000, {}, "line 2: "),
    (json_lines({}, {"value": True}), {}, "line 2: value must be a string or a number"),
    (json_lines({}, {"user": None}), {}, "line 2: user is empty"),
    (json_lines({"n": 5}, {}), {"value_column": "n"}, "line 2: n is empty"),
    (json_lines({"id": "a"}), {"ref_column": "di"}, "no line has the key 'di'"),
    (json_lines({"steps": 5}), {"blank_value": 0}, "no line has the key 'value'"),
]


@pytest.mark.parametrize(("content", "flags", "cause"), REFUSED, ids=[cause for *_, cause in REFUSED])
def test_a_fault_is_named_by_line_and_cause(content, flags, cause):
    assert cause in refusal(content, **flags)


@pytest.mark.parametrize("note", ["x", "x\n"], ids=["one line", "many lines"])
def test_a_row_may_reach_the_limit_and_no_more(note):
    def with_row_of(size):
        start = 'ann,steps,2024-01-13,"'
        return "user,kind,occurred_at,note\n" + (start + note * size)[: size - 1] + '"\nbob,steps,2024-01-13,\n'

    assert len(samples(with_row_of(MAX_ROW_CHARACTERS))) == 2
    assert "line 2: the row is longer than the limit of 1,000,000" in refusal(with_row_of(MAX_ROW_CHARACTERS + 1))


@pytest.mark.parametrize("start", ["", HEADER, HEADER + '"' + ROW * 100_000, '{"user": "'], ids=len)
def test_an_endless_row_is_refused_without_reading_on(start):
    stream = Pipe(start.encode() + b"x" * 10_000_000)
    assert "longer than the limit" in refusal(stream)
    assert stream.tell() < 2 * MAX_ROW_CHARACTERS


@pytest.mark.parametrize(("rows", "ref"), [(100_000, "r"), (400, "r" * 100_000)], ids=["many rows", "wide rows"])
def test_memory_does_not_grow_with_the_file(rows, ref):
    stream = io.BytesIO(("user,kind,occurred_at,ref\n" + f"ann,steps,2024-01-13,{ref}\n" * rows).encode())
    tracemalloc.start()
    try:
        with open_input(stream, "utf-8") as file:
            sizes = [len(chunk.items) for chunk in Reader(file, Options()).chunks()]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(sizes) == rows
    assert max(sizes) <= 10_000
    assert peak < 16_000_000


@pytest.mark.parametrize("seed", range(60))
def test_any_table_is_read_back_as_written_with_its_line_numbers(seed, monkeypatch):
    choose = random.Random(seed)
    monkeypatch.setattr(input_file, "BLOCK_BYTES", choose.choice([3, 50, 1000]))
    spelling = choose.choice(["%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M:%S"])
    marks = str.maketrans(",.", choose.choice([",.", ".,", " ,"]))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=choose.choice(",;\t|"), lineterminator="\n")
    writer.writerow(["note", "value", "occurred_at", "kind", "user"])
    written, lines = [], []
    for left in reversed(range(30)):
        user = "u" + "".join(choose.choices("a,;|\"'é漢 \u2028", k=4)) + "z"
        time = datetime.fromisoformat("2024-01-13") + timedelta(minutes=choose.randrange(500_000) if left else 0)
        value = Decimal(choose.randrange(10**9)).scaleb(-2)
        text.write("\n" * choose.randrange(2))
        lines.append(text.getvalue().count("\n") + 1)
        note = "".join(choose.choices('x,"\n', k=choose.randrange(8)))
        writer.writerow([note, f"{value:,}".translate(marks), f"{time:{spelling}}", "steps", user])
        written.append((user, "steps", time, value))
    content = text.getvalue().replace("\n", choose.choice(["\n", "\r\n", "\r"]))

    assert meanings(content) == written
    assert [line for chunk in read(content)[0] for line in chunk.lines] == lines


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(form):
    choose = random.Random(form)
    outcomes = set()
    for _ in range(50):
        content = bytearray(SAVED_AS[form].encode())
        for _ in range(choose.randint(1, 3)):
            at = choose.randrange(len(content))
            content[at : at + choose.randrange(3)] = choose.choices(b'\0\xff\n\r\t ",;:./-+{[\\e09', k=1)
        try:
            outcomes.add(type(read(bytes(content))))
        except EarnestError:
            outcomes.add(EarnestError)
    assert EarnestError in outcomes
