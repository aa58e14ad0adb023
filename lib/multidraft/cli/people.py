"""The commands `user` and `history`."""

import json
import time
from typing import Any

import click
import msgspec

from multidraft.app import users
from multidraft.app.forms import path_in_words
from multidraft.app.history import Act, Change, Scope, every_act, row_named
from multidraft.app.request_store import RequestStore
from multidraft.base.home import Home
from multidraft.base.people import checked_name
from multidraft.base.values import preview
from multidraft.cli import options, show
from multidraft.formats import records as r

UNKNOWN = "(unnamed)"  # whose act it was is not on record


@click.group("user")
def user_command() -> None:
    """Give people logins of their own, for the console and the API."""


@user_command.command("add")
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(r.ROLES, case_sensitive=False),
    required=True,
    help="A viewer reads. A reviewer also uploads and reviews. An operator also approves.",
)
@options.by
@options.home
def add_command(name: str, role: r.Role, by: str | None, home: Home) -> None:
    """Add a person, and print their token. It is shown only this once."""
    name = checked_name(name)
    with RequestStore(home, by) as store:
        token = users.add_user(store, name, role)
    show.out(token)
    show.say(f"Added {name}, as {role}. They log in with this token, which is not kept.")


@user_command.command("list")
@options.as_json
@options.home
def list_command(as_json: bool, home: Home) -> None:
    """List the people who have a login."""
    found: list[users.User] = []
    if home.has_log():
        with RequestStore(home) as store:
            found = users.Users(store.log).all()
    if as_json:
        keys = ("name", "role", "added_at", "added_by")
        show.json_out([{key: user._asdict()[key] for key in keys} for user in found])
    elif found:
        lines = [(user.name, user.role, show.when(user.added_at), user.added_by) for user in found]
        show.print_table(("NAME", "ROLE", "ADDED", "BY"), lines)
    else:
        show.say("Nobody has a login. Add one: multidraft user add NAME --role reviewer")


@user_command.command("remove")
@click.argument("name")
@options.by
@options.home
def remove_command(name: str, by: str | None, home: Home) -> None:
    """End a person's login at once. What they did stays in the history."""
    with RequestStore.existing(home, by) as store:
        removed = users.remove_user(store, name)
    show.say(f"Removed {removed.name}.")


@click.command("history")
@click.argument("reference", metavar="[ID]", required=False)
@click.option("--since", "age", metavar="AGE", help="Only the last 2h or 7d, for example.")
@click.option("--by", metavar="NAME", help="Only this person's acts.")
@options.as_json
@options.home
def history_command(
    reference: str | None, age: str | None, by: str | None, as_json: bool, home: Home
) -> None:
    """Say who changed or approved what, and when: for one row or request, or for all."""
    since = time.time() - options.seconds_in(age) if age else 0.0
    with RequestStore.existing(home) as store:
        row_id = None if reference is None else row_named(store, reference)
        acts = every_act(store, Scope(row_id, since, checked_name(by) if by else None))
        if as_json:
            show.json_out([msgspec.to_builtins(act) for act in acts])
            return
        is_empty = True
        for act in acts:
            is_empty = False
            _print_act(act)
    if is_empty:
        show.say("No act is on record for that.")


def _print_act(act: Act) -> None:
    words = [show.when(act.at), act.user or UNKNOWN, act.act]
    if act.row or act.request:
        words.append(act.row or f"request {act.request}")
    if act.about:
        words.append(preview(act.about, 300))
    if act.undone:
        words.append("(undone)")
    show.out("  ".join(words))
    for change in act.changes:
        show.out(f"    {_change_in_words(change)}")


def _change_in_words(change: Change) -> str:
    place = f"{path_in_words(change.field)}: " if change.field else ""
    return f"{place}{_value(change.before)} -> {_value(change.after)}"


def _value(value: Any) -> str:
    return "(none)" if value is None else json.dumps(value, ensure_ascii=False)
