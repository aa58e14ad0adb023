"""Files as people save them give the same rows as clean ones, or a message naming the cause."""

import json

import pytest

from multidraft.app.intake.records import Columns
from multidraft.app.intake.sources import Source
from multidraft.base.errors import InputError
from multidraft.topology import load
from tests import files
from tests.world import drafter

CLEAN = 'id,text,expected\na,"Café, 5 €\n""hot""",4\n007,plain; simple,1.5\n'
ROWS = [("a", 'Café, 5 €\n"hot"', 4), ("007", "plain; simple", 1.5)]
SEMICOLONS = 'id;text;expected\na;"Café, 5 €\n""hot""";4\n007;"plain; simple";1.5\n'
LINES = "".join(
    json.dumps(dict(zip(("id", "text", "expected"), row, strict=True)), ensure_ascii=False) + "\n"
    for row in ROWS
)


@pytest.fixture
def read(world):
    def rows(name, content=None, task="", **columns):
        if content is not None:
            (world.path / name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        topology = load(world.topology(task, drafter("direct")))
        found = []
        for item in Source(
            world.path / name, topology, world.home, Columns(**columns), None
        ).items():
            try:
                found.append((item.id, item.load().text, item.expected))
            except InputError as error:
                found.append(f"{item.place}: {error}")
        return found

    return rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end(read, encoding, end):
    for name, text in (("rows.csv", CLEAN), ("rows.jsonl", LINES)):
        assert read(name, text.replace("\n", end).encode(encoding)) == ROWS


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", SEMICOLONS),
        ("a.csv", "sep=;\n" + SEMICOLONS),
        ("a.txt", SEMICOLONS.replace(";", "\t").replace("\t simple", "; simple")),
        ("a.csv", CLEAN.replace("id,text,expected", " ID , Text ,EXPECTED")),
        ("a.csv", "\n\n" + CLEAN.replace(",4\n", ",4\n\n,,\n  \n") + ",,\n"),
        ("a.csv", "Questions, March; draft\n\n" + CLEAN),
        ("a.csv", "Text;;\n" + SEMICOLONS),
        ("a.csv", CLEAN.replace(",4\n", ",4,,\nid,text,expected\n").rstrip()),
        ("a.jsonl", "\n" + LINES.replace('"text"', '"Text"').replace("}\n", "}\n\n")),
        ("a.json", json.dumps([json.loads(line) for line in LINES.splitlines()], indent=1)),
    ],
)
def test_any_layout(read, name, text):
    assert read(name, text) == ROWS


def test_a_line_in_another_encoding_or_padded_with_nul_spoils_no_other(read):
    mixed = "id,text\na,café\n".encode() + "b,café\0\0\n".encode("cp1252")
    assert read("a.csv", mixed) == [("a", "café", None), ("b", "café", None)]


def test_a_single_column_keeps_its_commas_and_rows_are_known_by_content(read):
    rows = read("a.csv", "text\none, two; three\nsame\nsame\n")
    assert [text for _, text, _ in rows] == ["one, two; three", "same", "same"]
    assert len({row for row, _, _ in rows}) == 3
    assert read("a.csv", "text\nnew\none, two; three\n")[1] == rows[0]


@pytest.mark.parametrize(
    ("name", "bad", "message"),
    [
        ("a.csv", 'b,"never closed', "line 2: its quotes do not pair up"),
        ("a.csv", "b,one, two", "line 2: it has 3 cells, and the header 2"),
        ("a.csv", "b,", 'line 2: it has no "text"'),
        ("a.jsonl", '{"text": "cut', "line 1: it is not JSON"),
        ("a.jsonl", "[1]", "line 1: it is not an object"),
        ("a.jsonl", '{"id": "b"}', 'line 1: it has no "text"'),
        ("a.jsonl", '{"text": "\\ud800"}', "line 1: the input is not valid Unicode"),
        ("a.jsonl", '{"text": "q", "expected": NaN}', "line 1: expected is nan"),
    ],
)
def test_one_bad_row_is_reported_and_the_rest_go_on(read, name, bad, message):
    around = 'id,text\n{}\nc,"fine"\n' if name == "a.csv" else '{}\n{{"id": "c", "text": "fine"}}'
    problem, good = read(name, around.format(bad))
    assert problem.startswith(message) and good == ("c", "fine", None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;question\n1;q\n", 'no column "text"; the header seems to be: id, question'),
        ("text,Text\na,b\n", 'two columns "text"'),
        (b"PK\3\4\0\0", "Save the sheet as CSV"),
        (files.pdf("x"), "is one document"),
        (b"\x81\0\0\0\1\2\3\4", "not text in UTF-8"),
    ],
    ids=["no text", "twice", "workbook", "pdf", "binary"],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", content)


def test_columns_can_be_named_and_labels_follow_the_schema(read):
    task = "[task.schema.properties]\ncode = {type = 'string'}\nsum = {type = 'number'}"
    text = "Nr,Question,expected.code,Expected.Sum\n1,q,1.10,1.10\n"
    rows = read("a.csv", text, task, text="question", id="NR")
    assert rows == [("1", "q", {"code": "1.10", "sum": 1.1})]


def test_a_folder_gives_its_documents_and_never_the_home(world, read):
    for name in ("in/b.txt", "in/sub/a.txt", "in/.hidden", "in/Thumbs.db", "in/~$lock.docx"):
        world.write(name, name)
    world.write("in/empty.txt", "")
    world.home.create().database.touch()
    (world.path / "in/link").symlink_to(world.home.database)
    first, empty, second = read("in")
    assert (first, second) == (("b.txt", "in/b.txt", None), ("sub/a.txt", "in/sub/a.txt", None))
    assert "empty.txt is empty" in empty
