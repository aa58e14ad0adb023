"""The built-in file tools, called as functions. test_workspace.py has their confinement."""

import os

import pytest

from multidraft import Error, Workspace
from multidraft.tools.files import file_list, file_read, file_search, file_write
from tests.plans import tool
from tests.tool_calls import failure, toolbox_of


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """It holds d/é.txt, of two lines."""
    monkeypatch.setenv("MULTIDRAFT_OUTPUT_BYTES", "1000")
    root = tmp_path.resolve()
    (root / "d").mkdir()
    (root / "d/é.txt").write_text("one\nTwo\n")
    return Workspace(root, root / ".multidraft", root)


def test_a_write_makes_its_folders_and_leaves_no_other_file(workspace):
    path = workspace.root / "new/er/a.txt"
    assert file_write(path, "é", workspace=workspace) == {"path": "new/er/a.txt", "bytes": 2}
    assert os.listdir(path.parent) == ["a.txt"]
    assert path.read_text() == "é"


def test_a_write_keeps_the_files_mode(workspace):
    path = workspace.root / "d/é.txt"
    path.chmod(0o700)
    file_write(path, "new", workspace=workspace)
    assert path.stat().st_mode & 0o777 == 0o700


def test_a_file_is_read_whole_or_in_part(workspace):
    path = workspace.root / "d/é.txt"
    assert file_read(path, workspace=workspace) == "one\nTwo\n"
    assert file_read(path, start=2, lines=1, workspace=workspace) == "Two\n"


def test_a_text_over_the_output_limit_is_an_error(workspace):
    path = workspace.root / "big.txt"
    path.write_text("x" * 1001)
    with pytest.raises(Error, match="is over 1,000 bytes"):
        file_read(path, workspace=workspace)


def test_a_named_pipe_is_not_waited_on(workspace):
    os.mkfifo(workspace.root / "pipe")
    with pytest.raises(Error, match="pipe is not a file"):
        file_read(workspace.root / "pipe", workspace=workspace)


def test_an_error_names_a_file_from_the_workspace(world):
    error = failure(toolbox_of(world, tool("file_read")), "file_read", path="d/none")
    assert error.endswith("No such file or directory: 'd/none'")


def test_a_listing_goes_deep_only_if_asked(workspace):
    shallow = file_list(workspace.root, workspace=workspace)
    deep = file_list(workspace.root, recursive=True, workspace=workspace)
    assert shallow == {"files": [], "folders": ["d"], "bytes": []}
    assert deep == {"files": ["d/é.txt"], "folders": ["d"], "bytes": [8]}


def test_a_search_ignores_case(workspace):
    hits = file_search("two", workspace.root, workspace=workspace)
    assert hits == [{"path": "d/é.txt", "line": 2, "text": "Two"}]


def test_a_search_with_a_runaway_pattern_fails_and_names_it(workspace):
    (workspace.root / "a.txt").write_text("a" * 60 + ".")
    with pytest.raises(Error, match=r'the pattern "\^\(a\|aa\)\+\$" took too long'):
        file_search("^(a|aa)+$", workspace.root, regex=True, workspace=workspace)
