"""What each method of learning can learn, and when it abstains."""

import pytest

from multidraft.app.starting.names import schema_of_fields, schema_of_labels
from multidraft.formats.document import Document
from multidraft.formats.values import Source
from multidraft.learning.methods import tag
from multidraft.learning.methods.catalogue import make_method
from multidraft.learning.methods.protocol import Case, Example
from multidraft.topology import Task
from tests.learning import INVOICE, TOPICS, invoices, messages

extractors = pytest.mark.parametrize("method", ["rank", "tag"])
classifiers = pytest.mark.parametrize("method", ["classify", "neighbours"])
SORTING = schema_of_labels(",".join(TOPICS))


def learned_from(method, schema, rows):
    task = Task(schema=schema)
    examples = [Example(case_of(row["text"], task), row["expected"]) for row in rows]
    return make_method(method, task).train(examples)


def case_of(text, task):
    return Case(Source(Document(text), task.conventions))


def answers(method, schema, rows, *texts):
    task = Task(schema=schema)
    trained = make_method(method, task).load(learned_from(method, schema, rows))
    guesses = trained.guess([case_of(text, task) for text in texts])
    return [guess and guess.answer for guess in guesses]


def assert_learns(method, schema, known, new):
    given = answers(method, schema, known, *(row["text"] for row in new))
    assert given == [row["expected"] for row in new]


@extractors
def test_names_identifiers_dates_amounts_and_optional_fields_are_learned(method):
    assert_learns(method, schema_of_fields(INVOICE), invoices(15), invoices(6, seed=1))


def test_the_taggers_work_has_a_limit_which_keeps_new_and_old_examples(monkeypatch):
    rows = [{"text": f"Order {n:04} is late", "expected": {"order": f"{n:04}"}} for n in range(400)]
    seen = []

    def note_the_orders(sequences):
        seen.extend(int(features[1][1].removeprefix("w=")) for features, _ in sequences)
        return b"weights"

    monkeypatch.setattr(tag, "STUDIED_CHARACTERS", 40 * len(rows[0]["text"]))
    monkeypatch.setattr(tag.crf, "train", note_the_orders)
    learned_from("tag", schema_of_fields("order:identifier"), rows)
    assert len(seen) == 40
    assert set(range(380, 400)) <= set(seen)
    assert min(seen) < 200


def test_the_tagger_lets_other_threads_run_at_each_step_of_its_training(monkeypatch):
    pauses = []
    monkeypatch.setattr(tag.crf, "SECONDS_BETWEEN_PAUSES", 0)
    monkeypatch.setattr(tag.crf.time, "sleep", pauses.append)
    learned_from("tag", schema_of_fields(INVOICE), invoices(5))
    assert len(pauses) > 20


@extractors
def test_a_required_list_is_learned_with_the_other_fields(method):
    schema = schema_of_fields(f"{INVOICE}, lines:[item:name, amount:money]")
    assert_learns(method, schema, invoices(15, 0, with_lines=True), invoices(4, 1, with_lines=True))


@extractors
def test_a_list_of_single_values_is_learned(method):
    def listing(rows):
        items = [[line["item"] for line in row["expected"]["lines"]] for row in rows]
        return [row | {"expected": {"goods": own}} for row, own in zip(rows, items, strict=True)]

    known, new = (listing(invoices(count, count, with_lines=True)) for count in (15, 3))
    assert_learns(method, schema_of_fields("goods:name[]"), known, new)


def test_a_confirmed_number_is_not_taken_again_where_it_is_only_mentioned():
    known = [{"text": "Alder Tools\nInvoice No. A-1001\nTotal 9.00", "expected": {"no": "A-1001"}}]
    text = "Alder Tools\nInvoice No. A-1002\nThank you for paying A-1001\nTotal 7.00"
    assert answers("rank", schema_of_fields("no:id"), known, text) == [{"no": "A-1002"}]


@extractors
def test_a_script_with_no_spaces_is_learned(method):
    def row(name, amount):
        text = f"請求書\n発行者{name}\n小計{amount - 100}円\n合計{amount}円"
        return {"text": text, "expected": {"発行者": name, "合計": amount}}

    names = ["山田商店", "青空電機", "森林工業", "東海物産", "北斗食品", "大和印刷", "白川運送"]
    rows = [row(name, 1100 + 370 * number) for number, name in enumerate(names)]
    assert_learns(method, schema_of_fields("発行者:name, 合計:money"), rows[:6], rows[6:])


def test_a_sender_that_was_seen_gets_the_name_that_people_gave_it():
    def row(number, head, name):
        text = f"{head}\nReceipt {number}\nTotal {number}.50"
        return {"text": text, "expected": {"shop": name}}

    known = [row(n, f"{shop}\n{n} Main Road", shop) for n, shop in enumerate(["Elm Ltd", "Oak Co"])]
    head = "QUICKMART EXPRESS\n17 Harbour Street, Tel 555 0100"
    known += [row(number, head, "Quickmart Holdings plc") for number in (7, 8)]
    known += [row(9, "Fir Inc\n4 Hill Lane", "Fir Inc")]
    assert_learns(
        "rank", schema_of_fields("shop:name"), known, [row(31, head, known[2]["expected"]["shop"])]
    )


@extractors
def test_a_label_is_learned_beside_printed_fields(method):
    def sorted_invoices(count, seed):
        numbers = [invoice["expected"]["number"] for invoice in invoices(count, seed)]
        return [
            {
                "text": f"{message['text']}\n{message['text']}\nNo. {number}",
                "expected": {"no": number, "topic": message["expected"]},
            }
            for number, message in zip(numbers, messages(count, seed), strict=True)
        ]

    schema = schema_of_fields(f"no:id, topic:{'|'.join(TOPICS)}")
    assert_learns(method, schema, sorted_invoices(24, 0), sorted_invoices(3, 1))


@extractors
def test_one_example_is_too_little_for_a_document_unlike_it(method):
    schema = schema_of_fields(INVOICE)
    if learned_from(method, schema, invoices(1)) is not None:
        stranger = "Kwame's Garage\nJob card 77, 2024-01-15\nBrakes 120.00"
        assert answers(method, schema, invoices(1), stranger) == [None]


@extractors
def test_a_document_that_lacks_a_required_value_gets_no_answer(method):
    assert answers(method, schema_of_fields(INVOICE), invoices(10), "Hello there") == [None]


@classifiers
def test_labels_are_learned(method):
    assert_learns(method, SORTING, messages(24), messages(6, seed=1))


@classifiers
def test_several_labels_for_one_input_are_learned(method):
    def pairs(seed):
        rows = messages(37, seed)
        singles = [row | {"expected": {"tags": [row["expected"]]}} for row in rows]
        both = [
            {
                "text": f"{one['text']} {other['text']}",
                "expected": {"tags": ["billing", "delivery"]},
            }
            for one, other in zip(rows[::3], rows[1::3], strict=False)
        ]
        return singles + both

    schema = schema_of_fields(f"tags:{'|'.join(TOPICS)}[]")
    texts = ["password locked reset", "refund invoice payment parcel courier tracking"]
    given = answers(method, schema, pairs(0), *texts)
    assert [sorted(answer["tags"]) for answer in given] == [["login"], ["billing", "delivery"]]


@classifiers
def test_examples_that_all_have_one_label_teach_nothing(method):
    assert learned_from(method, SORTING, messages(30)[::3]) is None


@pytest.mark.parametrize("method", ["rank", "tag", "classify", "neighbours"])
def test_the_same_examples_give_the_same_weights(method):
    is_extractor = method in ("rank", "tag")
    schema, rows = (
        (schema_of_fields(INVOICE), invoices(5)) if is_extractor else (SORTING, messages(9))
    )
    assert learned_from(method, schema, rows) == learned_from(method, schema, rows) is not None
