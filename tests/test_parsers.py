"""Each parser that is ours: it reads back what was written, and refuses the rest in its own words.

`--hypothesis-profile search` tries many more inputs, and new ones each time.
"""

import csv
import io
import json
import re
import shlex
import tempfile
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from multidraft.app.audit.digest import read_digest
from multidraft.app.inputs import read_answer, read_setting
from multidraft.app.intake.tables.delimited import delimited_table as open_delimited
from multidraft.app.intake.tables.header import Sought
from multidraft.app.intake.tables.json_rows import json_table as open_json
from multidraft.base.errors import Error
from multidraft.base.text import decode
from multidraft.checks import relations
from multidraft.cli.options import seconds_in
from multidraft.formats import records as r
from multidraft.formats.answers import normalise
from multidraft.formats.document import Document
from multidraft.formats.plan import references
from multidraft.formats.plan.shape import Plan, Step
from multidraft.formats.values import Conventions, Source, read_date
from multidraft.log import codec
from multidraft.log.connections import parse_url
from multidraft.model import replies
from multidraft.model.grammar import fit_schema
from multidraft.reason_plan.strategies.calling.replies import call_in
from multidraft.reason_plan.strategies.calling.replies import read as read_call
from multidraft.runtime.wake import Interest
from multidraft.tools.calculator import calculate, operand
from multidraft.topology import Task, load, spec
from multidraft.topology.recipes import board, checking, facts
from tests.world import ROOT

BITS = [
    *"0123456789 +-*/^%().,:;=<>[]{}\"'`\\$?@_|\n\t\0é²٣−€",  # noqa: RUF001
    *("${", "$${", "a", "total", " of ", "1e999", "9" * 40, "true", "null", "not ", " is ", "sum("),
    *("<think>", "</think>", "```json", "<tool_call>", '"name":', '"arguments":', "Feb", "md1."),
]
NOISE = st.lists(st.sampled_from(BITS), max_size=12).map("".join) | st.text(max_size=20)
NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)


def json_table(text):
    return open_json(io.StringIO(text, newline=None)).whole()


def delimited_table(text, sought):
    return open_delimited(io.StringIO(text, newline=None), sought).whole()


def values(keys=NOISE):
    leaves = st.none() | st.booleans() | NUMBERS | NOISE
    return st.recursive(
        leaves,
        lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v, max_size=3),
        max_leaves=6,
    )


def every_value_in(text):
    source = Source(Document(text), Conventions())
    return [*source.dates, *source.numbers, *source.identifiers, *source.unread("money")]


TEXT_AND_ID = Sought("text", {"id"}, "")
PARSERS = {
    "calculator": calculate,
    "references": lambda text: references.filled(text, {"a": [1], "total": {"a": 2}}),
    "number": lambda text: normalise(text, {"format": "money"}),
    "date": lambda text: read_date(text, Conventions()),
    "spans": every_value_in,
    "relation": lambda text: (
        relations.fields_in(text) and relations.holds(text, {"a": 1, "total": [2]}, Task(), 0)
    ),
    "answer": lambda text: read_answer(text, {"type": "number"}),
    "setting": read_setting,
    "reply": lambda text: replies.read_value(replies.split_thinking(text)[0], {"type": "integer"}),
    "pattern": lambda text: fit_schema({"pattern": f"^{text}$"}),
    "tool call": lambda text: call_in(read_call(text) or {}),
    "condition": lambda text: board.holds(text, {"a": [1]}),
    "fact": facts.parse,
    "digest": read_digest,
    "age": seconds_in,
    "store": lambda text: parse_url(f"postgresql://{text}"),
    "json lines": lambda text: json_table(text),
    "csv": lambda text: delimited_table(f"id,text\n{text}", TEXT_AND_ID),
    "csv header": lambda text: delimited_table(text, Sought(None, set(), "")),
}


@pytest.mark.parametrize("name", PARSERS)
@given(text=NOISE)
@example(text="\r0")
def test_any_text_gives_a_value_or_our_own_error(name, text):
    try:
        PARSERS[name](text)
    except Error as error:
        assert str(error)


def _join(parts):
    (left, a), sign, (right, b) = parts
    if sign == "/" and not b:
        return left, a
    return f"({left} {sign} {right})", {"+": a + b, "-": a - b, "*": a * b, "/": b and a / b}[sign]


SUMS = st.recursive(
    st.decimals(-1000, 1000, places=2).map(lambda n: (operand(float(n)), Fraction(n))),
    lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(_join),
    max_leaves=6,
)


@given(SUMS)
def test_the_calculator_is_exact(case):
    text, value = case
    assert calculate(text) == (value if value.denominator == 1 else float(value))


@given(values())
def test_an_escaped_value_and_a_result_both_stay_as_they_are(value):
    assert references.filled(references.escaped(value), {}) == value
    assert references.filled(references.renamed("${a}", {"a": "b"}), {"b": value}) == value


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.binary(),
)
def test_text_is_read_as_it_was_saved(text, encoding, ending, junk):
    assert decode(text.replace("\n", ending).encode(encoding), "file") == text
    with suppress(Error):
        decode(junk, "file").encode()


@given(
    st.lists(
        NOISE.map(lambda text: "x" + re.sub("[\0\r]", "", text) + "x"), min_size=1, max_size=4
    ),
    st.sampled_from(",;\t"),
)
def test_rows_are_read_as_they_were_written(texts, delimiter):
    rows = [{"id": str(n), "text": text} for n, text in enumerate(texts)]
    writer = csv.DictWriter(
        out := io.StringIO(), ["id", "text"], delimiter=delimiter, lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    jsonl = "\n".join(json.dumps(row, ensure_ascii=False) for row in rows)
    for read in (
        delimited_table(out.getvalue(), TEXT_AND_ID),
        json_table(jsonl),
    ):
        assert [line.cells for line in read.lines] == rows


@given(values())
def test_a_value_comes_back_from_a_reply_and_from_the_log(value):
    reply = "<think>no {}</think>" + json.dumps({"answer": value})
    assert replies.read_value(replies.split_thinking(reply)[0], {}) == value
    record = r.Replied("done", value)
    assert codec.unpack("t", 1, record.kind, 1, codec.pack(record)) == record


@given(st.lists(NOISE.map(lambda text: f"x{text}"), min_size=1, max_size=3))
def test_a_quoted_fact_keeps_its_words(words):
    assert facts.parse(shlex.join(words)) == tuple(words)


@given(
    st.lists(st.sampled_from(["input", "action.", ""]), min_size=1),
    st.sets(st.sampled_from([*r.KINDS])),
)
def test_an_interest_is_read_back(topics, kinds):
    assert Interest.read(str(own := Interest(tuple(topics), frozenset(kinds)))) == own


@given(
    st.sampled_from(["${a}", None]),
    st.dictionaries(
        st.sampled_from(Step.__struct_fields__),
        values(st.sampled_from(["tool", "a", "type", "schema"])),
        max_size=2,
    ),
    st.dictionaries(st.sampled_from(Plan.__struct_fields__), values(), max_size=1),
)
def test_a_changed_plan_is_refused_or_reads_back_the_same(answer, in_step, in_plan):
    written = {"steps": [{"id": "a", "tool": "calculator", **in_step}], "answer": answer, **in_plan}
    try:
        plan = Plan.from_dict(written)
    except Error:
        return
    assert Plan.from_dict(plan.to_dict()) == plan


FILES = sorted(ROOT.glob("examples/paradigms/recipes/*.toml")) + [
    ROOT / f"examples/{name}/multidraft.toml" for name in ("runbook", "invoices", "repair")
]
KEYS = [
    *spec.Drafter.__struct_fields__,
    *spec.Tool.__struct_fields__,
    *spec.Topology.__struct_fields__,
]
TOML = [
    "1",
    "-1",
    "1e999",
    "true",
    '""',
    '"${"',
    '"x"',
    "[]",
    "[1]",
    '["?"]',
    "[[]]",
    "{}",
    "{a = 1}",
    "2024-01-01",
]


@given(
    st.sampled_from(FILES),
    st.integers(0, 200),
    st.none() | st.sampled_from(KEYS),
    st.sampled_from(TOML),
)
def test_a_changed_topology_or_recipe_is_read_or_refused_with_its_file(file, at, key, value):
    lines = file.read_text().splitlines()
    settings = [n for n, line in enumerate(lines) if re.match(r"\w+ = ", line)]
    at = settings[at % len(settings)]
    lines[at] = f"{key or lines[at].split()[0]} = {value}"
    with tempfile.TemporaryDirectory() as folder:
        (changed := Path(folder, "changed.toml")).write_text("\n".join(lines))
        try:
            checking.load(changed) if "recipes" in file.parts else load(changed)
        except Error as error:
            assert "changed.toml" in str(error)
