"""A person at the console, as the calls that its pages make."""

from tests.command_line import run
from tests.serving import bearer

BILL_READER = """
def reads(percept, context, total=None, tag=None):
    shop, *lines, last = percept.text.splitlines()
    items = [dict(zip(("item", "amount"), line.split())) for line in lines]
    return dict(shop=shop, total=total or last.split()[-1], lines=items)

def not_ninety(answer, request):
    return answer["total"] != 90
"""
BILLS = """
[[perception]]
reader = "document"

[task.schema]
type = "object"
required = ["shop", "total", "lines"]
properties.shop = { type = "string", format = "name" }
properties.total = { type = "number", format = "money" }

[task.schema.properties.lines]
type = "array"
items.required = ["item", "amount"]
items.properties = { item = { type = "string" }, amount = { type = "number", format = "money" } }
"""


class Clerk:
    def __init__(self, http, name, role="reviewer"):
        self._http = http
        self.name = name
        self.headers = bearer(run("user", "add", name, "--role", role).stdout.strip())
        self.skipped = []

    def get(self, path, **query):
        return self._http.get(path, params=query, headers=self.headers)

    def post(self, path, **body):
        return self._http.post(path, json=body, headers=self.headers)

    def upload(self, name, content, **query):
        query = {"name": name, **query}
        return self._http.post(
            "/pages/uploads", params=query, content=content, headers=self.headers
        )

    def offer(self):
        return self.post("/pages/review/next", seat=self.name, skipped=self.skipped).json()

    def page(self, number):
        return self.get(f"/pages/rows/{number}").json()

    def next(self):
        """The row that the queue gives, or None."""
        number = self.offer()["row"]
        return number and self.page(number)["row"]

    def rows(self, **query):
        """Oldest first."""
        return self.get("/pages/rows", **query).json()["rows"][::-1]

    def open(self, name):
        (line,) = [line for line in self.rows() if line["id"] == name]
        return self.page(line["number"])["row"]

    def act(self, row, act, **more):
        seen = {"request": row["request"], "version": row["version"]}
        return self.post(f"/pages/rows/{row['number']}", act=act, **seen, **more)

    def save(self, row, filled=None, **more):
        """With nothing filled in, this is "It is right"."""
        return self.act(row, "save", filled=row["answer"] if filled is None else filled, **more)


def error_in(response):
    error = response.json()["error"]
    return response.status_code, error["message"]
