"""Files as people save them give the same rows as clean ones, or a message naming the cause."""

import json
import os
import time
import tracemalloc
from pathlib import Path

import pytest

from multidraft.app.intake.records import Columns
from multidraft.app.intake.sources import Source
from multidraft.base.errors import InputError
from multidraft.base.home import Home
from multidraft.topology import load
from tests import files
from tests.world import drafter

CLEAN = 'id,text,expected\na,"Café, 5 €\n""hot""",4\n007,plain; simple,1.5\n'
ROWS = [("a", 'Café, 5 €\n"hot"', 4), ("007", "plain; simple", 1.5)]
SEMICOLONS = 'id;text;expected\na;"Café, 5 €\n""hot""";4\n007;"plain; simple";1.5\n'
OBJECTS = [{"id": row, "text": text, "expected": label} for row, text, label in ROWS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in OBJECTS)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def source_of(name, task="", **columns):
    Path("job.toml").write_text(task + "\n" + drafter("direct"))
    home = Home.find(".multidraft")
    return Source(Path(name), load(Path("job.toml")), home, Columns(**columns), None)


def described(item):
    """A row's id, text and label, or what is wrong with it."""
    try:
        return item.id, item.load().text, item.expected
    except InputError as error:
        return f"{item.place}: {error}"


def read(name, content, task="", **columns):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [described(item) for item in source_of(name, task, **columns).items()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end_gives_the_same_rows(encoding, end):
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
        ("a.json", json.dumps(OBJECTS, indent=1)),
    ],
)
def test_any_layout_gives_the_same_rows(name, text):
    assert read(name, text) == ROWS


def test_padding_with_nul_is_dropped():
    assert read("a.csv", "id,text\na,café\nb,café\0\0\n") == [
        ("a", "café", None),
        ("b", "café", None),
    ]


def test_a_single_column_keeps_its_commas():
    ((_id, text, _label),) = read("a.csv", "text\none, two; three\n")
    assert text == "one, two; three"


def test_a_row_with_no_id_keeps_its_id_when_another_is_put_before_it():
    (alone,) = read("a.csv", "text\nold\n")
    assert read("a.csv", "text\nnew\nold\n")[1] == alone


def test_a_repeated_id_is_numbered():
    assert read("a.csv", "id,text\na,x\na,x\n") == [("a", "x", None), ("a#2", "x", None)]


def test_a_tsv_cell_may_start_with_a_quote():
    assert read("a.tsv", 'id\ttext\na\t"Hi" she said\n') == [("a", '"Hi" she said', None)]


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
def test_one_bad_row_is_reported_and_the_rest_go_on(name, bad, message):
    around = 'id,text\n{}\nc,"fine"\n' if name == "a.csv" else '{}\n{{"id": "c", "text": "fine"}}'
    problem, good = read(name, around.format(bad))
    assert problem.startswith(message)
    assert good == ("c", "fine", None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id;question\n1;q\n", 'no column "text"; the header seems to be: id, question'),
        ("text,Text\na,b\n", 'two columns "text"'),
        (files.pdf("x"), "is one document"),
        (b"\x81\0\0\0\1\2\3\4", "which is not supported"),
    ],
    ids=["no text", "twice", "pdf", "binary"],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, message):
    with pytest.raises(InputError, match=message):
        read("a.csv", content)


def test_the_columns_can_be_named():
    assert read("a.csv", "Nr,Question\n1,q\n", text="question", id="NR") == [("1", "q", None)]


def test_a_label_in_one_column_for_each_field_follows_the_schema():
    task = "[task.schema.properties]\ncode = {type = 'string'}\nsum = {type = 'number'}"
    text = "id,text,expected.code,Expected.Sum\n1,q,1.10,1.10\n"
    assert read("a.csv", text, task) == [("1", "q", {"code": "1.10", "sum": 1.1})]


def write(*names, text="some text", modified=0):
    """By default the files have been whole for long."""
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        os.utime(name, (modified, modified))


def ids(items):
    return [item.id for item in items]


def test_a_folder_gives_its_documents_and_no_clutter():
    write("in/b.txt", "in/sub/a.txt", "in/.hidden", "in/Thumbs.db", "in/~$lock.docx")
    assert ids(source_of("in").items()) == ["b.txt", "sub/a.txt"]


def test_an_empty_file_is_a_row_that_says_so():
    write("in/empty.txt", text="")
    (item,) = source_of("in").items()
    assert "empty.txt is empty" in described(item)


def test_no_link_leads_into_the_home():
    write("in/a.txt", ".multidraft/log.db")
    Path("in/file").symlink_to("../.multidraft/log.db")
    Path("in/folder").symlink_to("../.multidraft")
    assert ids(source_of("in").items()) == ["a.txt"]


def test_a_linked_folder_is_read():
    write("in/a.txt", "scanner/b.txt")
    Path("in/scans").symlink_to("../scanner")
    assert ids(source_of("in").items()) == ["a.txt", "scans/b.txt"]


@pytest.mark.parametrize("target", [".", "..", "sub"])
def test_a_linked_folder_that_would_repeat_files_is_reported(target):
    write("in/sub/a.txt")
    Path("in/link").symlink_to(target)
    source = source_of("in")
    assert ids(source.items()) == ["sub/a.txt"]
    (warning,) = source.warnings
    assert warning.startswith("in/link is not followed")


def arrivals(source):
    """What a watcher takes in two looks. The first only notes the files' sizes."""
    return ids(source.new_items() + source.new_items())


@pytest.mark.parametrize("partial", ["b.txt.crdownload", "b.txt.part", "b.download/data"])
def test_a_watcher_takes_a_download_only_once_it_has_its_name(partial):
    write(f"in/{partial}")
    source = source_of("in")
    assert arrivals(source) == []
    os.rename(f"in/{partial}", "in/b.txt")
    assert arrivals(source) == ["b.txt"]


def test_a_watcher_passes_over_the_empty_file_that_stands_for_a_download():
    write("in/b.txt", text="")
    write("in/b.txt.part")
    assert arrivals(source_of("in")) == []


def test_a_watcher_waits_for_a_file_that_has_just_been_written():
    write("in/a.txt", modified=time.time() + 0.9)
    assert arrivals(source_of("in")) == []


def test_a_watched_table_gives_only_its_new_and_changed_rows():
    write("a.csv", text="id,text\na,1\nb,2\n")
    source = source_of("a.csv")
    assert arrivals(source) == ["a", "b"]
    write("a.csv", text="id,text\na,1\nb,3\nc,4\n")
    assert arrivals(source) == ["b", "c"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_large_file_is_decoded_by_letters_that_come_late_in_it(encoding):
    lines = ["id,text", *(f"{n},{'plain words ' * 50}" for n in range(4000))]
    lines.append("last,Café crème à São Paulo für 5 €")
    Path("rows.csv").write_text("\n".join(lines), encoding)
    items = source_of("rows.csv").items()
    assert len(items) == 4001
    assert items[-1].load().text == "Café crème à São Paulo für 5 €"


@pytest.mark.parametrize(
    ("name", "head", "line"),
    [("rows.csv", "id,text\n", "{0},{1}\n"), ("rows.jsonl", "", '{{"id": {0}, "text": "{1}"}}\n')],
)
def test_reading_ten_times_the_rows_takes_no_more_memory(name, head, line):
    def peak_for(count):
        Path(name).write_text(head + "".join(line.format(n, "x" * 3000) for n in range(count)))
        tracemalloc.start()
        try:
            assert sum(1 for _ in source_of(name).items()) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    few = peak_for(1000)
    assert peak_for(10_000) < 1.2 * few
