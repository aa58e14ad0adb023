"""No path leads a tool out of the workspace, and what is checked is what is opened."""

import os

import pytest

from multidraft import Error, InputError
from multidraft.imagination.changes import ChangeTracker
from multidraft.imagination.copying import copy_workspace
from multidraft.tools.files import file_list, file_read, file_search, file_write
from multidraft.tools.path_arguments import path_arguments
from multidraft.tools.workspace import Workspace

PATH = {"type": "string", "format": "path"}


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path.resolve() / "outside"
    folder.mkdir()
    (folder / "x").write_text("the secret")
    return folder


@pytest.fixture
def workspace(outside, monkeypatch):
    """It holds `sub/x`, a `link` to the folder outside, and a `loop` that links to itself."""
    monkeypatch.setenv("MULTIDRAFT_OUTPUT_BYTES", "1000")
    root = outside.parent / "work"
    (root / "sub").mkdir(parents=True)
    (root / "sub/x").write_text("fine")
    (root / "link").symlink_to(outside)
    (root / "loop").symlink_to("loop")
    return Workspace(root, root / ".multidraft", root, protected=(root / "bin/tell.sh",))


def replace_with_link(path, target):
    path.rename(path.with_name("moved"))
    path.symlink_to(target)


@pytest.mark.parametrize("path", ["loop/../link/x", "loop/../sub/x", "none/../loop/../link/x"])
def test_a_path_through_a_link_to_itself_is_refused(workspace, path):
    with pytest.raises(InputError, match="cannot be followed"):
        workspace.confine(path)


def test_a_link_whose_target_passes_a_loop_is_refused(workspace):
    (workspace.root / "indirect").symlink_to("loop/../link/x")
    with pytest.raises(InputError, match="cannot be followed"):
        workspace.confine("indirect")


@pytest.mark.parametrize(
    "path",
    ["../outside/x", "{outside}/x", "link", "link/new", "a/../../x", "none/../link/x", "link/.."],
)
def test_a_path_that_leads_out_is_refused(workspace, outside, path):
    with pytest.raises(InputError, match="leads out of the workspace"):
        workspace.confine(path.format(outside=outside))


def test_a_dangling_link_that_leads_out_is_refused(workspace, outside):
    (workspace.root / "dangling").symlink_to(outside / "new")
    with pytest.raises(InputError, match="leads out of the workspace"):
        workspace.confine("dangling", writing=True)


def test_a_link_outside_that_leads_back_in_may_be_read_but_not_written(workspace, outside):
    (outside / "back").symlink_to(workspace.root / "sub/x")
    assert workspace.confine("link/back") == workspace.root / "sub/x"
    with pytest.raises(InputError, match="leads out of the workspace"):
        workspace.confine("link/back", writing=True)


def test_a_path_that_the_system_cannot_spell_is_refused(workspace):
    with pytest.raises(InputError, match="cannot be a file's name"):
        workspace.confine("\ud800.txt")


def test_a_link_that_stays_inside_is_followed(workspace):
    (workspace.root / "alias").symlink_to("sub")
    assert workspace.confine("alias/new/y", writing=True) == workspace.root / "sub/new/y"


@pytest.mark.parametrize("path", [".multidraft/log.db", "alias/run", ".MULTIDRAFT/x"])
def test_the_home_is_closed(workspace, path):
    (workspace.root / "alias").symlink_to(workspace.home)
    with pytest.raises(InputError, match="leads into the home"):
        workspace.confine(path)


@pytest.mark.parametrize("path", ["multidraft.toml", "json.py", "mine/__init__.py", "bin/tell.sh"])
def test_the_topology_and_its_code_cannot_be_written(workspace, path):
    with pytest.raises(InputError, match="could change the topology"):
        workspace.confine(path, writing=True)


@pytest.mark.parametrize("swapped", ["sub", "sub/x"])
def test_a_file_tool_follows_no_link_that_appears_after_the_check(workspace, outside, swapped):
    checked = workspace.confine("sub/x", writing=True)
    replace_with_link(workspace.root / swapped, outside if swapped == "sub" else outside / "x")
    with pytest.raises(OSError):
        file_read(checked, workspace=workspace)
    with pytest.raises((Error, OSError)):
        file_write(checked, "changed", workspace=workspace)
    assert os.listdir(outside) == ["x"]
    assert (outside / "x").read_text() == "the secret"


def test_a_folder_that_becomes_a_link_after_the_check_is_not_listed(workspace, outside):
    checked = workspace.confine("sub")
    replace_with_link(checked, outside)
    with pytest.raises(OSError):
        file_list(checked, workspace=workspace)
    with pytest.raises(OSError):
        file_search("secret", checked, workspace=workspace)


def test_listing_and_searching_leave_out_links_that_lead_out_or_nowhere(workspace):
    (workspace.root / "indirect").symlink_to("loop/../link/x")
    listing = file_list(workspace.root, recursive=True, workspace=workspace)
    assert listing == {"files": ["sub/x"], "folders": ["sub"], "bytes": [4]}
    assert file_search("secret", workspace.root, workspace=workspace) == []


@pytest.mark.parametrize(
    ("schema", "value", "place"),
    [
        ({"anyOf": [PATH, {"type": "null"}]}, "p", "$.a"),
        ({"allOf": [PATH]}, "p", "$.a"),
        ({"$ref": "#/$defs/path"}, "p", "$.a"),
        ({"items": PATH}, ["p"], "$.a[0]"),
        ({"prefixItems": [{}, PATH]}, ["other", "p"], "$.a[1]"),
        ({"additionalProperties": PATH}, {"b": "p"}, "$.a.b"),
        ({"patternProperties": {"^b": PATH}}, {"b": "p", "c": "other"}, "$.a.b"),
    ],
)
def test_a_path_is_found_wherever_the_schema_declares_it(schema, value, place):
    whole = {"properties": {"a": schema}, "$defs": {"path": PATH}}
    assert path_arguments({"a": value}, whole) == [(place, "p")]


def test_a_link_that_leads_nowhere_leads_nowhere_in_the_copy(workspace, tmp_path):
    (workspace.root / "indirect").symlink_to("loop/../link/x")
    copy = tmp_path / "scratch/copy"
    copy.parent.mkdir()
    copy_workspace(workspace, copy, most_bytes=10**6)
    assert (copy / "sub/x").read_text() == "fine"
    assert not (copy / "indirect").exists()


def test_the_diff_shows_nothing_from_behind_a_link(workspace, outside, tmp_path):
    copy = tmp_path / "scratch/copy"
    copy.parent.mkdir()
    copy_workspace(workspace, copy, most_bytes=10**6)
    changes = ChangeTracker(workspace.root, copy, workspace.home, respell=str)
    replace_with_link(copy / "sub", outside)
    assert changes.diff().splitlines()[-1] == "removed sub/x (4 bytes)"
