"""The request as a check sees it. Whoever runs checks builds it here, so all see the same."""

from collections.abc import Callable
from pathlib import Path

from multidraft.formats import records as r
from multidraft.formats.extension_api import Request, amended
from multidraft.story.story import Story

Known = Callable[..., list[r.Fact]]


def check_request(
    story: Story, reader: str | None, workspace: Path, known: Known | None = None
) -> Request:
    """The input in the words that `reader` took down, with the workspace and the facts at hand.

    `known` is None where the topology has no Representation. A check then finds no fact.
    """
    source = story.source(reader)
    request = amended(story.request, text=source.text, layout=source.layout, workspace=workspace)
    if known is None:
        return request
    return amended(request, known=known)
