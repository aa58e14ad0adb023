"""`init` from names, a schema or labelled rows, and `teach` from the tables that people have."""

from pathlib import Path

import pytest

from multidraft.app import lint
from multidraft.topology import load
from tests.command_line import refusal, run
from tests.intake import write_files
from tests.learning import INVOICE, invoices, messages, write

pytestmark = pytest.mark.usefixtures("world")
MONEY = {"type": "number", "format": "money"}


def init(*arguments):
    run("init", *arguments)
    topology = load(Path("multidraft.toml"))
    assert lint.mistakes(topology) == lint.warnings(topology) == []
    return topology


def sheet(world, rows, header="Message,Queue"):
    lines = [f"{row['text']},{row['expected']}" for row in rows]
    return world.write("past.csv", "\n".join([header, *lines]))


def taught_answers(world):
    return [row.record.answer for row in world.rows("input", "feedback")]


def test_fields_give_a_job_with_their_types_and_no_patterns():
    topology = init("--fields", "Shop name:name, due:date?, kind:a|b, total: Money,")
    assert topology.task.schema["properties"] == {
        "Shop name": {"type": "string", "format": "name"},
        "due": {"type": ["string", "null"], "format": "date"},
        "kind": {"type": "string", "enum": ["a", "b"]},
        "total": MONEY,
    }
    assert [drafter.id for drafter in topology.reason_plan] == ["rank", "tag", "select"]
    assert "pattern" not in Path("multidraft.toml").read_text()


def test_the_options_reach_the_topology():
    topology = init("--labels", 'a,"b"\\,ü', "--no-model", "--locale", "de_DE", "--max-error", 0.02)
    assert topology.task.schema["enum"] == ["a", '"b"\\', "ü"]
    assert (topology.task.locale, topology.accept.max_error) == ("de_DE", 0.02)
    assert [drafter.options for drafter in topology.reason_plan] == [
        {"method": "classify"},
        {"method": "neighbours"},
    ]


def test_labels_use_the_embedding_model_that_the_server_has(ollama):
    ollama.models["nomic:latest"] = ["embedding"]
    assert init("--labels", "a,b").reason_plan[0].options["embeddings"] == "nomic:latest"


def test_without_an_embedding_model_the_job_works_and_says_how_to_get_one():
    assert "multidraft setup --model minilm-l6" in run("init", "--labels", "a,b").stderr
    assert load(Path("multidraft.toml")).reason_plan[0].options == {"method": "classify"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--fields", "total:mony"], 'Did you mean "money"?'),
        (["--fields", "a, A"], 'has "a" twice'),
        (["--fields", "lines:[a"], "brackets"),
        (["--fields", " "], "names no field"),
        (["--labels", "only"], "fewer than two labels"),
        (["--labels", "a,b", "--fields", "c"], "only one of"),
        (["--labels", "a,b", "--locale", "xx_YY"], "is not a locale"),
        (["--max-error", "0.05"], "Add one of"),
        (["--schema", "nowhere:Thing"], "cannot import nowhere"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(arguments, cause):
    assert cause in refusal("init", *arguments)
    assert not Path("multidraft.toml").exists()


@pytest.mark.parametrize(
    "head",
    [
        "from pydantic import BaseModel\nclass Bill(BaseModel):",
        "from dataclasses import dataclass\n@dataclass\nclass Bill:",
        "from msgspec import Struct\nclass Bill(Struct):",
    ],
    ids=["pydantic", "dataclass", "msgspec"],
)
def test_a_class_gives_the_schema(world, head):
    fields = "    total: decimal.Decimal\n    due: datetime.date | None = None\n"
    world.write("bills.py", f"import datetime, decimal\n{head}\n{fields}")
    said = run("init", "--schema", "bills:Bill").stderr
    assert "  total: money\n  due: date, optional\n" in said
    assert load(Path("multidraft.toml")).check[0].options == {"fields": ["total", "due"]}


def test_a_schema_file_is_used_where_it_is(world):
    world.write("schema.json", '{"enum": ["a", "b", null]}')
    assert init("--schema", "schema.json").task.schema == {"enum": ["a", "b", None]}


def test_labelled_rows_give_the_types_of_their_fields():
    inferred = init("--from", write("rows.jsonl", invoices(12))).task.schema
    Path("multidraft.toml").unlink()
    assert inferred == init("--fields", INVOICE).task.schema


def test_a_sheet_gives_its_labels_however_they_are_spelled(world):
    rows = [*messages(9), {"text": "my card was charged twice", "expected": "Billing "}]
    schema = init("--from", sheet(world, rows)).task.schema
    assert schema == {"type": "string", "enum": ["billing", "delivery", "login"]}


def test_names_that_repeat_in_a_table_of_answers_are_not_taken_for_labels(world):
    world.write("known.csv", "id,shop,total\na.pdf,Elm,1.50\nb.pdf,Elm,2.00\nc.pdf,Oak,3.25\n")
    fields = init("--from", "known.csv").task.schema["properties"]
    assert fields == {"shop": {"type": "string", "format": "name"}, "total": MONEY}


def test_teach_takes_a_sheet_whose_columns_are_message_and_queue(world, processes):
    rows = messages(9)
    run("init", "--labels", "billing,delivery,login", "--no-model")
    said = run("teach", sheet(world, rows)).stderr
    assert 'The answers are in "Queue".\nThe inputs are in "Message".\nTaught 9 rows.' in said
    assert taught_answers(world) == [row["expected"] for row in rows]
    assert world.rows("candidate.") == []


def test_teach_again_adds_nothing(world, processes):
    run("init", "--labels", "billing,delivery,login", "--no-model")
    for _ in range(2):
        run("teach", sheet(world, messages(6)))
    assert len(world.rows("input")) == 2 * 6


def test_teach_names_a_label_that_the_job_does_not_have(world, processes):
    run("init", "--labels", "billing,delivery", "--no-model")
    said = run("teach", sheet(world, messages(3)), code=1).stderr
    assert "line 4: the answer does not fit the task" in said
    assert "Taught 2 rows; 1 failed." in said


def test_teach_pairs_a_folder_with_a_table_of_answers(world, processes):
    run("init", "--fields", "shop:name, total:money", "--no-model", "--locale", "de_DE")
    write_files("inbox", a="Elm\nSumme 1.250,00", b="Oak\nSumme 3,50", c="Fir")
    world.write("known.csv", "ID;Shop;Total\nA.TXT;Elm;1.250\nb;Oak;3,50 €\n")
    assert (
        "Taught 2 rows; 1 had no answer." in run("teach", "inbox", "--expected", "known.csv").stderr
    )
    assert taught_answers(world) == [{"shop": "Elm", "total": 1250}, {"shop": "Oak", "total": 3.5}]


def test_teach_refuses_a_table_that_lacks_a_fields_column(world):
    run("init", "--fields", "shop:name, due:date?", "--no-model")
    world.write("known.csv", "text,shop\nElm Ltd,Elm\n")
    assert 'no column for the field "due"' in refusal("teach", "known.csv")
