"""The narrowed way to a tool call: what the model is offered, and what is made of its replies."""

import json
import re

import pytest

from multidraft.formats.extension_api import ToolInfo
from multidraft.reason_plan.strategies.calling import sums
from multidraft.reason_plan.strategies.calling.arguments import Arguments
from multidraft.reason_plan.strategies.calling.material import Material
from multidraft.reason_plan.strategies.calling.places import Places, with_names_quoted
from multidraft.topology import Task
from tests.fake_ollama import said
from tests.pipeline import ask_once
from tests.plans import tool
from tests.tool_user import arguments_offered, asked_for, calling, choosing, summing, tools_offered
from tests.world import drafter

FUNCTIONS = """
def book_room(city: str, nights: int, date: str = "", view: str = "", floor: int = 0) -> str:
    "Book a hotel room."

def exchange_rate(currency: str) -> float:
    "Look up the rate of a currency."
    return 1.5

def guests(hotel: str) -> list[str]:
    "List who stays at a hotel."
    return ["Ines", "Omar"]

def greet(name: str) -> str:
    "Send a guest a greeting."
"""
BOOK = tool("mine:book_room")
RATE = tool("mine:exchange_rate", effect="read")
FILE_TOOLS = "".join(
    map(tool, ["file_list", "file_read", "file_search", "file_write", "file_move"])
)
PARADIGMS = pytest.mark.parametrize("strategy", ["react", "planner", "rewoo"])


@pytest.fixture
def hotel(world):
    world.mine(FUNCTIONS)
    return world


def shown_to_the_operator(result):
    (question,) = result.questions
    return list(question.calls) or [question.args]


@PARADIGMS
def test_a_tool_is_chosen_and_then_only_its_arguments_are_asked_for(hotel, ollama, strategy):
    hotel.topology(drafter(strategy), BOOK, RATE)
    ollama.script = calling(("book_room", {"city": "Lima", "nights": 3, "date": "2024-05-04"}))
    result = ask_once(hotel, "Book a room in Lima for 3 nights from 4 May 2024")
    assert shown_to_the_operator(result) == [{"city": "Lima", "nights": 3, "date": "2024-05-04"}]
    choice, filling = ollama.calls
    assert tools_offered(choice) == ["calculator", "book_room", "exchange_rate", "none"]
    assert arguments_offered(filling)["nights"] == {"enum": [3, 4, 2024]}
    assert "2024-05-04" in json.dumps(arguments_offered(filling)["date"])


def test_no_two_paradigms_ask_for_arguments_in_the_same_words(hotel, ollama):
    hotel.topology(*map(drafter, ["react", "planner", "rewoo"]), BOOK)
    ollama.script = lambda call: calling(("book_room", {"city": "Lima", "nights": 3}))(call)
    assert ask_once(hotel, "Book a room in Lima for 3 nights").questions
    assert len({said(call) for call in ollama.calls if asked_for(call) == "calls"}) == 3


def test_grammars_stay_small_with_fifty_tools(hotel, ollama):
    others = [tool("mine:greet", name=f"tool_{number}") for number in range(49)]
    hotel.topology(drafter("planner"), *others, BOOK)
    ollama.script = calling(("book_room", {"city": "Lima", "nights": 3}))
    result = ask_once(hotel, "Book a room in Lima for 3 nights")
    assert shown_to_the_operator(result) == [{"city": "Lima", "nights": 3}]
    assert len(tools_offered(ollama.calls[0])) == 6
    assert max(len(json.dumps(call["format"])) for call in ollama.calls) < 1000


def test_the_planner_with_two_file_tools_and_a_function_has_small_grammars(hotel, ollama):
    hotel.write("city.txt", "Lima")
    hotel.topology(drafter("planner"), tool("file_list"), tool("file_read"), BOOK)
    reading = ("file_read", {"path": "city.txt"})
    ollama.script = calling(reading, ("book_room", {"city": "${a}", "nights": 2}))
    result = ask_once(hotel, "Read city.txt and book a room there for 2 nights")
    assert shown_to_the_operator(result) == [{"city": "Lima", "nights": 2}]
    assert max(len(json.dumps(call["format"])) for call in ollama.calls) < 1000


@pytest.mark.parametrize(
    ("text", "chance", "asks"),
    [
        ("Book a hotel room in Lima for 3 nights", 0.2, True),
        ("Somewhere to sleep in Lima, 3 times", 0.7, False),
        ("Somewhere to sleep in Lima, 3 times", 0.99, True),
    ],
    ids=["words overrule an unsure model", "an unsure model is not enough", "a sure one is"],
)
def test_the_requests_words_and_the_models_chances_both_count(hotel, ollama, text, chance, asks):
    hotel.topology(drafter("planner"), BOOK)
    choice = choosing({"book_room": chance, "none": 1 - chance})
    ollama.play(choice, {"calls": [{"city": "Lima", "nights": 3}]}, {"tool": "none"})
    assert bool(ask_once(hotel, text).questions) == asks


def test_a_doubtful_tool_whose_arguments_are_made_up_does_not_fit(hotel, ollama):
    hotel.topology(drafter("planner"), RATE)
    ollama.play(choosing({"exchange_rate": 0.9, "none": 0.1}), {"calls": [{"currency": "USD"}]})
    assert "no tool that fits" in ask_once(hotel, "How tall is the Eiffel Tower?").error


def test_an_optional_argument_that_the_request_does_not_state_is_dropped(hotel, ollama):
    hotel.topology(drafter("planner"), BOOK)
    made_up = {"city": "Lima", "nights": 3, "view": "sea", "floor": 3}
    ollama.script = calling(("book_room", made_up))
    result = ask_once(hotel, "Book a room in Lima for 3 nights")
    assert shown_to_the_operator(result) == [{"city": "Lima", "nights": 3}]


def test_a_call_that_was_left_out_is_asked_for_and_one_approval_covers_both(hotel, ollama):
    hotel.topology(drafter("planner"), BOOK)
    lima = {"city": "Lima", "nights": 3}
    oslo = {"city": "Oslo", "nights": 5}
    ollama.play({"tool": "book_room"}, {"calls": [lima]}, {"calls": [oslo]})
    result = ask_once(hotel, "Book a room in Lima for 3 nights, and in Oslo for 5")
    assert shown_to_the_operator(result) == [lima, oslo]
    assert "also has: Oslo; 5." in said(ollama.calls[2])


def test_the_planner_asks_for_a_number_that_the_request_leaves_out(hotel, ollama):
    hotel.topology(drafter("planner"), BOOK)
    ollama.script = calling(("book_room", {}))
    (question,) = ask_once(hotel, "Book a hotel room in Lima").questions
    assert (question.kind, question.message) == (
        "input",
        'What is book_room to be given as "nights"?',
    )


@PARADIGMS
def test_a_list_for_a_single_value_becomes_one_call_for_each_item(hotel, ollama, strategy):
    hotel.topology(drafter(strategy), tool("mine:guests", effect="read"), tool("mine:greet"))
    ollama.script = calling(("guests", {"hotel": "Astoria"}), ("greet", {"name": "${a}"}))
    result = ask_once(hotel, "Greet the guests of the hotel Astoria")
    assert shown_to_the_operator(result) == [{"name": "Ines"}, {"name": "Omar"}]


@PARADIGMS
def test_a_pattern_becomes_a_listing_and_one_call_for_each_file(world, ollama, strategy):
    for name in ("a.pdf", "b.pdf", "c.txt"):
        world.write(f"inbox/{name}", name)
    world.topology(drafter(strategy), FILE_TOOLS)
    ollama.script = calling(("file_move", {"path": "inbox/*.pdf", "to": "done/"}))
    result = ask_once(world, "Move the PDFs in inbox to done")
    moves = [{"path": f"inbox/{name}.pdf", "to": "done/"} for name in "ab"]
    assert shown_to_the_operator(result) == moves


@PARADIGMS
def test_a_file_with_several_hits_is_moved_once_and_none_is_left_out(world, ollama, strategy):
    world.write("mail/a.txt", "urgent\n" * 60)
    world.write("mail/b.txt", "urgent")
    world.topology(drafter(strategy), FILE_TOOLS)
    search = ("file_search", {"text": "urgent", "path": "mail"})
    ollama.script = calling(search, ("file_move", {"path": "${a.path}", "to": "hot/"}))
    result = ask_once(world, 'Move the files in mail that contain "urgent" to hot')
    assert [call["path"] for call in shown_to_the_operator(result)] == ["mail/a.txt", "mail/b.txt"]


@PARADIGMS
@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("Move the files in inbox that are old to done", 'may not heed "that are old to done"'),
        ("Don't move the files in inbox to done", 'says "Don\'t"'),
        ("Move the files in inbox from 2023 to done", "makes no use of: 2023"),
        ("Move all spreadsheets in inbox to done", "takes no account of: spreadsheets"),
        ("Move the oldest file in inbox to done", "takes no account of: oldest"),
        ("Move the files in inbox to done and keep a.txt", "makes no use of: a.txt"),
    ],
)
def test_a_write_that_may_have_missed_a_condition_asks_whatever_the_policy(
    world, ollama, strategy, text, doubt
):
    world.write("inbox/a.txt", "")
    move = tool("file_move", policy="allow", when_untrusted="allow")
    world.topology(drafter(strategy), tool("file_list"), move)
    ollama.script = calling(("file_move", {"path": "inbox/*", "to": "done/"}))
    (question,) = ask_once(world, text).questions
    assert doubt in question.message


def test_a_set_that_accounts_for_every_word_follows_the_policy(world, ollama):
    world.write("inbox/a.pdf", "")
    move = tool("file_move", policy="allow", when_untrusted="allow")
    world.topology(drafter("planner"), tool("file_list"), move)
    ollama.script = calling(("file_move", {"path": "inbox/*.pdf", "to": "done/"}))
    result = ask_once(world, "Please move all the PDFs from inbox into the done folder")
    assert (result.questions, result.state) == ([], "done")


@pytest.mark.parametrize(
    ("text", "args", "value"),
    [
        ("Book a room in Lima for 1 week and 2 days", {"nights": 7}, "7"),
        (
            "Book a room in Lima for 2 nights, a week from 3 May 2027",
            {"date": "2027-05-03"},
            "2027",
        ),
    ],
)
def test_a_write_with_a_value_that_the_model_worked_out_asks(hotel, ollama, text, args, value):
    hotel.topology(drafter("planner"), tool("mine:book_room", policy="allow"))
    ollama.script = calling(("book_room", {"city": "Lima", "nights": 2} | args))
    (question,) = ask_once(hotel, text).questions
    assert f"has worked out {value}" in question.message


def test_such_a_word_in_a_text_that_is_to_be_written_is_no_condition(world, ollama):
    world.topology(drafter("planner"), tool("file_write", policy="allow"))
    ollama.script = calling(("file_write", {"path": "a.txt", "content": "do not enter"}))
    assert ask_once(world, 'Write "do not enter" to a.txt').state == "done"


def test_a_sum_may_use_only_the_requests_numbers(world, ollama):
    world.topology(drafter("planner"))
    ollama.script = calling(summing("550*10%"))
    assert ask_once(world, "What is 10% of 550?").answer == 55
    (call,) = ollama.calls
    assert "(10|550|100|10%)" in call["format"]["properties"]["expression"]["pattern"]


@pytest.mark.parametrize(
    ("text", "expression"),
    [
        ("What is the average of 30 and 50?", "(30+50)/2"),
        ("How many minutes are 2 hours and 15 minutes?", "2*60+15"),
        ("What is 3 squared plus 4 squared?", "3^2+4^2"),
        ("Add 1, 2, 3, 4, 5, 6 and 7", "1+2+3+4+5+6+7"),
    ],
)
def test_no_wrong_sum_is_forced_on_the_model(text, expression):
    assert re.fullmatch(sums.pattern_for(text, sums.operands_in(text)), expression)


@pytest.mark.parametrize("word", ["except", "besides", "skipping", "leaving"])
def test_files_that_are_excepted_are_not_taken_for_those_that_are_meant(world, ollama, word):
    world.write("inbox/b.pdf", "")
    world.topology(drafter("planner"), FILE_TOOLS)
    ollama.script = calling(("file_move", {"path": "inbox/b.pdf", "to": "done/"}))
    result = ask_once(world, f"Move the PDFs in inbox {word} b.pdf to done")
    assert f'cannot leave files out, as "{word}" asks' in result.error


def test_a_pattern_takes_any_case_and_fails_if_it_fits_no_file(world, ollama):
    world.write("inbox/a.pdf", "")
    world.write("inbox/B.PDF", "")
    world.topology(drafter("planner"), FILE_TOOLS)
    ollama.script = calling(("file_move", {"path": "inbox/*.pdf", "to": "done/"}))
    assert len(shown_to_the_operator(ask_once(world, "Move the PDFs in inbox to done"))) == 2
    ollama.script = calling(("file_move", {"path": "inbox/*.docx", "to": "done/"}))
    assert "should be non-empty" in ask_once(world, "Move the docx files in inbox to done").error


@pytest.mark.parametrize(
    ("text", "about", "offered"),
    [
        ("Set it to minus 18", "", {"enum": [18, -18]}),
        ("Set it to twenty-five", "", {"type": "number"}),
        ("Set it to 1 500", "", {"type": "number"}),
        ("Set it to 1/2", "", {"type": "number"}),
        ("Set it to 1 hour and 30 minutes", "In minutes.", {"type": "number"}),
        ("Set it to 1h30", "", {"type": "number"}),
        ("Set it to 2.5M", "", {"type": "number"}),
        ("Set it to 0.0000002", "", {"type": "number"}),
        ("Set it to 2 dozen", "", {"type": "number"}),
        ("Set it to 2 hours", "In minutes.", {"enum": [120]}),
        ("Set it to an hour", "In minutes.", {"enum": [60]}),
        ("Set it to 1.5 MB", "In bytes.", {"enum": [1500000]}),
    ],
)
def test_no_wrong_number_is_forced_on_the_model(text, about, offered):
    schema = {"properties": {"x": {"type": "number", "description": about}}, "required": ["x"]}
    arguments = Arguments(ToolInfo("set", "", schema, "write", False), material(text))
    assert arguments.narrowed["x"] == offered


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Book a room", []),
        ("Book a room, but not a suite", []),
        ("Book a suite with a balcony, and breakfast", ["kind", "extras", "breakfast"]),
    ],
)
def test_an_optional_argument_that_the_request_plainly_gives_may_not_be_left_out(text, wanted):
    properties = {
        "kind": {"enum": ["room", "suite"]},
        "extras": {"type": "array", "items": {"enum": ["Balcony", "Cot"]}},
        "breakfast": {"type": "boolean"},
    }
    booking = ToolInfo("book_room", "", {"properties": properties}, "write", False)
    assert Arguments(booking, material(text)).wanted == wanted


def test_no_date_is_forced_beside_one_that_is_relative():
    schema = {"properties": {"date": {"type": "string"}}, "required": ["date"]}
    moved = material("It has moved from 3 May 2027 to tomorrow")
    assert (
        "enum" not in Arguments(ToolInfo("set", "", schema, "write", False), moved).narrowed["date"]
    )


def material(text):
    return Material(text, Task().conventions)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("at 8% of $20,000", [8, 0.08, 20000]),
        ("1.5 million, or three", [1.5, 1500000, 3]),
        ("9.8 m/s^2 from -4", [9.8, -4]),
        ("the 14th century", [14]),
    ],
)
def test_numbers_are_offered_as_written_and_as_meant(text, numbers):
    assert material(text).numbers == numbers


FILES = ["notes.txt", "inbox/a.pdf", "inbox/memo.txt", "My Files/tax return.pdf", "logs/x.log"]
FILES += ["A.txt", "docs/Q&A.txt", "docs/my memo.txt", "docs/memo(1).txt", "docs/Makefile"]


@pytest.mark.parametrize(
    ("text", "role", "options"),
    [
        ("Move memo.txt to done", "file", ["inbox/memo.txt"]),
        ("Add memo.txt to new.txt", "any", ["inbox/memo.txt", "new.txt"]),
        ("Move memo.txt to done", "destination", ["done/"]),
        ("Rename memo.txt to new.txt", "destination", ["inbox/new.txt"]),
        ("Move the PDFs from Inbox into a folder called old", "file", ["inbox/*.pdf"]),
        ("Move logs/*.log to old", "file", ["logs/*.log"]),
        ('Move "My Files/tax return.pdf" to the "Old Stuff" folder', "destination", ["Old Stuff/"]),
        ('Copy "tax return.pdf" to logs', "file", ["My Files/tax return.pdf"]),
        ("Read docs/Q&A.txt", "file", ["docs/Q&A.txt"]),
        ("Read docs/my memo.txt", "file", ["docs/my memo.txt"]),
        ("Read My Memo.txt", "file", ["docs/my memo.txt"]),
        ("Read docs/old memo.txt", "file", ["docs/old memo.txt"]),
        ("Move the markdown files in docs to done", "file", ["docs/*.md"]),
        ("Move memo(1).txt to done", "file", ["docs/memo(1).txt"]),
        ("Move Makefile to done", "file", ["docs/Makefile"]),
        ("Move the PDFs in My Files to done", "file", ["My Files/*.pdf"]),
        ("Move the docx files in inbox to done", "file", ["inbox/*.docx"]),
        ('Move notes.txt to "Paid Bills"', "destination", ["Paid Bills/"]),
        (
            "File inbox into x by date month and supplier",
            "destination",
            ["x/${date_month}/${supplier}/"],
        ),
        ("Move nothing.txt to done", "file", ["nothing.txt"]),
        (
            "File the invoices in inbox into filed by supplier",
            "destination",
            ["filed/${supplier}/"],
        ),
        ("File inbox by month", "destination", ["inbox/${date_month}/"]),
        ('Write "hi" to a.txt in logs', "new file", ["logs/a.txt"]),
    ],
)
def test_the_paths_on_offer_are_those_that_the_request_can_mean(text, role, options):
    folders = ["inbox", "logs", "My Files", "docs"]
    request = with_names_quoted(material(text), FILES + folders)
    assert Places(request, FILES, folders, ["supplier", "date_month"]).options(role) == options


@pytest.mark.parametrize(
    ("text", "calls", "doubt"),
    [
        ("Book a room in Lima for 3 nights", [{"city": "Lima", "nights": 3}], None),
        ("Book a room in Lima or Cusco for 3 nights", [{"city": "Lima", "nights": 3}], "Cusco"),
        ("Book a room in town for 3 nights", [{"city": "Paris", "nights": 3}], "not have: Paris"),
        ("Book a room with a view in Lima, 3 nights", [{"city": "Lima", "nights": 3}], ": view"),
        (
            "Book a room in Lima for 3 nights, and in Cusco for 2",
            [{"city": city, "nights": nights} for city in ("Lima", "Cusco") for nights in (2, 3)],
            "paired in other ways",
        ),
    ],
)
def test_voices_that_overlook_the_same_thing_have_not_agreed(hotel, ollama, text, calls, doubt):
    hotel.topology(drafter("planner"), drafter("rewoo"), drafter("react"), BOOK)
    ollama.script = lambda call: calling(("book_room", *calls))(call)  # anew for each voice
    ask_once(hotel, text)
    (decided,) = hotel.rows("action.", "decided")
    assert decided.record.outcome == ("unconfirmed" if doubt else "agreed")
    assert decided.record.reason.endswith(doubt or "the quorum is 2")


def test_a_summing_up_that_failed_is_not_tried_again_in_the_same_words(hotel, ollama):
    hotel.topology(drafter("rewoo"), RATE)

    def script(call):
        if asked_for(call) == "answer":
            return {"answer": ""}
        return calling(("exchange_rate", {"currency": "yen"}))(call)

    ollama.script = script
    result = ask_once(hotel, "Look up the exchange rate of the currency yen")
    assert result.state == "failed"
    assert "summing up would only fail again" in result.error
    assert list(map(asked_for, ollama.calls)).count("answer") == 1


def test_a_file_that_was_found_by_its_bare_name_is_no_made_up_value(world, ollama):
    world.write("docs/report.txt", "text")
    world.topology(drafter("planner"), FILE_TOOLS, "[decide]\nquorum = 1")
    ollama.script = calling(("file_move", {"path": "docs/report.txt", "to": "done/"}))
    ask_once(world, "Move report.txt to done")
    assert world.rows("action.", "decided")[0].record.outcome == "agreed"
