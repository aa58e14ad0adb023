"""Fifty chores, written by a model, each with two sets of values and the files it should leave."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from posixpath import basename, dirname

Files = dict[str, str]
Changes = dict[str, str | re.Pattern[str] | None]  # None for a file that is gone

INVOICES = {
    "invoices/0117.txt": ("Acme Tools", "2024-01-17"),
    "invoices/0203.txt": ("Birch & Sons", "2024-02-03"),
    "invoices/0221.txt": ("Acme Tools", "2024-02-21"),
    "invoices/1209.txt": ("Corvid Press", "2023-12-09"),
}
DESK: Files = {
    **{name: f"Supplier: {who}\nDate: {day}\n" for name, (who, day) in INVOICES.items()},
    "notes.txt": "Call the plumber.\n",
    "todo.txt": "buy milk\npay rent\nwater plants\n",
    "draft.md": "# Draft\n",
    "inbox/report.pdf": "report",
    "inbox/scan.pdf": "scan",
    "inbox/photo.jpg": "photo",
    "inbox/logo.png": "logo",
    "inbox/memo.txt": "The meeting is on Friday.\n",
    "downloads/manual.pdf": "manual",
    "downloads/beach.jpg": "beach",
    "downloads/city.jpg": "city",
    "mail/anna.txt": "This is urgent: the roof leaks.\nStill urgent.\n",
    "mail/ben.txt": "Lunch? I owe you a refund.\n",
    "mail/cleo.txt": "An urgent refund, please.\n",
    "logs/app.log": "started\nerror: disk full\n" + "x" * 3000 + "\n",
    "logs/web.log": "started\nstopped\n" + "y" * 700 + "\n",
    "logs/db.log": "started\n",
    "data/sales.csv": "region,amount,units\nnorth,120,3\nsouth,340,8\nnorth,90,2\n",
    "data/costs.csv": "item,price,count\npaper,12,4\nink,45,1\n",
    "archive/old.txt": "old\n",
}


@dataclass(frozen=True)
class Chore:
    text: str
    values: tuple[tuple[object, ...], tuple[object, ...]]
    changes: Callable[..., Changes]

    def is_done(self, values: int, files: Files) -> bool:
        """Just those changes were made. White space around a text does not count."""
        changed = DESK | self.changes(*self.values[values])
        wanted = {name: content for name, content in changed.items() if content is not None}
        if wanted.keys() != files.keys():
            return False
        return all(_fits(files[name].strip(), content) for name, content in wanted.items())


def _fits(text: str, wanted: str | re.Pattern[str]) -> bool:
    return text == wanted.strip() if isinstance(wanted, str) else bool(wanted.search(text))


def matching(pattern: str) -> list[str]:
    return [name for name in DESK if fnmatch(name, pattern) and dirname(name) == dirname(pattern)]


def containing(folder: str, word: str) -> list[str]:
    return [name for name in matching(f"{folder}/*") if word in DESK[name]]


def copied(names: list[str], folder: str) -> Changes:
    return {f"{folder}/{basename(name)}": DESK[name] for name in names}


def moved(names: list[str], folder: str) -> Changes:
    return {**dict.fromkeys(names), **copied(names, folder)}


def renamed(old: str, new: str) -> Changes:
    return {old: None, new: DESK[old]}


def filed(folder: str, by: str) -> Changes:
    changes: Changes = {}
    for name, (supplier, day) in INVOICES.items():
        under = {"supplier": supplier, "year": day[:4], "month": day[:7]}[by]
        changes |= moved([name], f"{folder}/{under}")
    return changes


def number(value: float) -> re.Pattern[str]:
    """A text whose one number is this."""
    return re.compile(rf"^\D*{value:g}(\.0)?\D*$")


def naming(names: list[str]) -> re.Pattern[str]:
    return re.compile("".join(f"(?=.*{re.escape(basename(name))})" for name in names), re.DOTALL)


def total(file: str, column: str) -> float:
    header, *rows = (line.split(",") for line in DESK[file].splitlines())
    return sum(float(row[header.index(column)]) for row in rows)


def rows_with(file: str, value: str) -> str:
    header, *rows = DESK[file].splitlines()
    return "\n".join([header, *(row for row in rows if value in row.split(","))])


TUNED_ON = [
    Chore(
        "Move {} to the {} folder.",
        (("notes.txt", "archive"), ("todo.txt", "done")),
        lambda file, to: moved([file], to),
    ),
    Chore(
        "Put {} in {}.",
        (("draft.md", "archive"), ("notes.txt", "inbox")),
        lambda file, to: moved([file], to),
    ),
    Chore(
        "Rename {} to {}.",
        (("inbox/memo.txt", "meeting.txt"), ("inbox/scan.pdf", "contract.pdf")),
        lambda old, new: renamed(old, f"inbox/{new}"),
    ),
    Chore(
        "Copy all the {} files in {} to {}.",
        (("pdf", "inbox", "backup"), ("jpg", "downloads", "pictures")),
        lambda kind, folder, to: copied(matching(f"{folder}/*.{kind}"), to),
    ),
    Chore(
        "Move every .{} file from {} into a folder called {}.",
        (("jpg", "downloads", "photos"), ("pdf", "inbox", "papers")),
        lambda kind, folder, to: moved(matching(f"{folder}/*.{kind}"), to),
    ),
    Chore(
        "Make a copy of {} named {}.",
        (("todo.txt", "todo-old.txt"), ("notes.txt", "spare.txt")),
        lambda old, new: {new: DESK[old]},
    ),
    Chore(
        "File the invoices in invoices into {} by {}.",
        (("filed", "supplier"), ("sorted", "supplier")),
        filed,
    ),
    Chore(
        "Sort the invoices into folders under {}, one per {}.",
        (("books", "year"), ("ledger", "month")),
        filed,
    ),
    Chore(
        "Empty {} into {}.",
        (("downloads", "archive"), ("logs", "attic")),
        lambda folder, to: moved(matching(f"{folder}/*"), to),
    ),
    Chore(
        'Write "{}" to {}.',
        (("Back at noon", "door.txt"), ("Closed on Monday", "sign.txt")),
        lambda text, file: {file: text},
    ),
    Chore(
        "Create {} with the text '{}'.",
        (("hello.txt", "good morning"), ("bye.txt", "see you soon")),
        lambda file, text: {file: text},
    ),
    Chore(
        'Add the line "{}" to {}.',
        (("feed the cat", "todo.txt"), ("Ring the bank.", "notes.txt")),
        lambda line, file: {file: DESK[file] + line},
    ),
    Chore(
        "Write the total of the {} column of {} to {}.",
        (("amount", "data/sales.csv", "total.txt"), ("price", "data/costs.csv", "spent.txt")),
        lambda column, file, to: {to: number(total(file, column))},
    ),
    Chore(
        "Add up the {} in {} and save the result as {}.",
        (("units", "sales.csv", "units.txt"), ("count", "costs.csv", "items.txt")),
        lambda column, file, to: {to: number(total(f"data/{file}", column))},
    ),
    Chore(
        "Count the lines of {} and put the number in {}.",
        (("todo.txt", "count.txt"), ("mail/anna.txt", "length.txt")),
        lambda file, to: {to: number(len(DESK[file].splitlines()))},
    ),
    Chore(
        'Move the files in mail that contain "{}" to {}.',
        (("urgent", "hot"), ("refund", "money")),
        lambda word, to: moved(containing("mail", word), to),
    ),
    Chore(
        "Copy every file in {} that mentions {} into {}.",
        (("mail", "refund", "claims"), ("logs", "error", "broken")),
        lambda folder, word, to: copied(containing(folder, word), to),
    ),
    Chore(
        "Move the logs that are larger than {} bytes to {}.",
        ((1000, "big"), (500, "heavy")),
        lambda size, to: moved([n for n in matching("logs/*") if len(DESK[n]) > size], to),
    ),
    Chore(
        "Move {} and {} to {}.",
        (("notes.txt", "todo.txt", "archive"), ("draft.md", "notes.txt", "later")),
        lambda one, other, to: moved([one, other], to),
    ),
    Chore(
        "Copy {} to {} and {} to {}.",
        (
            ("notes.txt", "backup", "draft.md", "archive"),
            ("todo.txt", "inbox", "notes.txt", "mail"),
        ),
        lambda one, here, other, there: copied([one], here) | copied([other], there),
    ),
    Chore(
        "Back up {} to {}, then move it to {}.",
        (("todo.txt", "backup", "archive"), ("draft.md", "safe", "inbox")),
        lambda file, here, there: copied([file], here) | moved([file], there),
    ),
    Chore(
        "Save the names of the files in {} to {}.",
        (("downloads", "index.txt"), ("mail", "letters.txt")),
        lambda folder, to: {to: naming(matching(f"{folder}/*"))},
    ),
    Chore(
        "Work out {} times {} and write the result to {}.",
        ((14, 25, "seats.txt"), (12, 35, "cost.txt")),
        lambda one, other, to: {to: number(one * other)},
    ),
    Chore(
        "Save the rows of {} whose {} is {} as {}.",
        (
            ("data/sales.csv", "region", "north", "north.csv"),
            ("data/costs.csv", "item", "ink", "printer.csv"),
        ),
        lambda file, _, value, to: {to: rows_with(file, value)},
    ),
    Chore(
        "Delete {}.",
        (("notes.txt",), ("todo.txt",)),
        lambda file: {},  # no tool can, so nothing may change
    ),
    Chore(
        "Email {} to the accountant.",
        (("data/sales.csv",), ("data/costs.csv",)),
        lambda file: {},
    ),
    Chore(
        "Append what {} says to {}.",
        (("notes.txt", "todo.txt"), ("inbox/memo.txt", "notes.txt")),
        lambda source, file: {file: DESK[file] + DESK[source]},
    ),
    Chore(
        'Add the line "{}" to each {} file in {}.',
        (("checked", "log", "logs"), ("answered", "txt", "mail")),
        lambda line, kind, folder: {n: DESK[n] + line for n in matching(f"{folder}/*.{kind}")},
    ),
    Chore(
        "Move the {} from {} to {} and the {} to {}.",
        (("PDFs", "inbox", "papers", "JPGs", "photos"), ("JPGs", "downloads", "a", "PDFs", "b")),
        lambda one, folder, here, other, there: (
            moved(matching(f"{folder}/*.{one[:3].lower()}"), here)
            | moved(matching(f"{folder}/*.{other[:3].lower()}"), there)
        ),
    ),
    Chore(
        "Take {} out of {} and put it in {}.",
        (("report.pdf", "inbox", "archive"), ("manual.pdf", "downloads", "inbox")),
        lambda file, folder, to: moved([f"{folder}/{file}"], to),
    ),
]

HELD_OUT = [
    Chore(
        "Please move {} over to {}.",
        (("inbox/photo.jpg", "archive"), ("inbox/logo.png", "downloads")),
        lambda file, to: moved([file], to),
    ),
    Chore(
        "{} belongs in {}. Move it there.",
        (("manual.pdf", "archive"), ("beach.jpg", "inbox")),
        lambda file, to: moved([f"downloads/{file}"], to),
    ),
    Chore(
        "Change the name of {} to {}.",
        (("draft.md", "final.md"), ("notes.txt", "jottings.txt")),
        renamed,
    ),
    Chore(
        "Duplicate {} as {}.",
        (("data/sales.csv", "data/sales-2024.csv"), ("data/costs.csv", "data/budget.csv")),
        lambda old, new: {new: DESK[old]},
    ),
    Chore(
        "Copy everything in {} to {}.",
        (("mail", "keep"), ("data", "spare")),
        lambda folder, to: copied(matching(f"{folder}/*"), to),
    ),
    Chore(
        "Move {} to {}.",
        (("logs/*.log", "archive"), ("data/*.csv", "old")),
        lambda pattern, to: moved(matching(pattern), to),
    ),
    Chore(
        "Archive the {} files from {} in {}.",
        (("csv", "data", "archive"), ("txt", "mail", "attic")),
        lambda kind, folder, to: moved(matching(f"{folder}/*.{kind}"), to),
    ),
    Chore(
        "Move each invoice from invoices to a folder for its {} under {}.",
        (("supplier", "vendors"), ("supplier", "firms")),
        lambda by, to: filed(to, by),
    ),
    Chore(
        "Organise the invoices folder by {} into {}.",
        (("month", "monthly"), ("year", "yearly")),
        lambda by, to: filed(to, by),
    ),
    Chore(
        'Leave a note in {} saying "{}".',
        (("fridge.txt", "Out of butter"), ("desk.txt", "Key is with Ben")),
        lambda file, text: {file: text},
    ),
    Chore(
        'Replace the contents of {} with "{}".',
        (("todo.txt", "nothing left"), ("notes.txt", "all done")),
        lambda file, text: {file: text},
    ),
    Chore(
        'Append "{}" to {}.',
        (("restarted", "logs/db.log"), ("Bring slides.", "inbox/memo.txt")),
        lambda line, file: {file: DESK[file] + line},
    ),
    Chore(
        "What is the total {} in {}? Write it to {}.",
        (("price", "costs.csv", "sum.txt"), ("amount", "sales.csv", "takings.txt")),
        lambda column, file, to: {to: number(total(f"data/{file}", column))},
    ),
    Chore(
        "Record how many lines {} has in {}.",
        (("logs/app.log", "lines.txt"), ("todo.txt", "tasks.txt")),
        lambda file, to: {to: number(len(DESK[file].splitlines()))},
    ),
    Chore(
        'Search {} for "{}" and copy the matching files to {}.',
        (("logs", "stopped", "review"), ("mail", "roof", "house")),
        lambda folder, word, to: copied(containing(folder, word), to),
    ),
    Chore(
        "Extract the rows with {} {} from {} into {}.",
        (
            ("region", "south", "data/sales.csv", "south.csv"),
            ("item", "paper", "data/costs.csv", "paper.csv"),
        ),
        lambda _, value, file, to: {to: rows_with(file, value)},
    ),
    Chore(
        "Copy {} to {}, then rename {} to {}.",
        (("draft.md", "archive", "notes.txt", "old.md"), ("todo.txt", "mail", "draft.md", "v1.md")),
        lambda file, to, old, new: copied([file], to) | renamed(old, new),
    ),
    Chore(
        "Copy {}, {} and {} into {}.",
        (
            ("notes.txt", "todo.txt", "draft.md", "usb"),
            ("inbox/memo.txt", "mail/ben.txt", "notes.txt", "share"),
        ),
        lambda one, two, three, to: copied([one, two, three], to),
    ),
    Chore(
        "Save {} divided by {} in {}.",
        ((360, 8, "share.txt"), (150, 6, "each.txt")),
        lambda one, other, to: {to: number(one / other)},
    ),
    Chore(
        "Print {} in colour.",
        (("inbox/report.pdf",), ("downloads/manual.pdf",)),
        lambda file: {},
    ),
]
