"""The old names, until their callers have switched."""

from multidraft.model.ollama.downloads import STARTERS
from multidraft.model.ollama.setup import prepared, serving

__all__ = ["STARTERS", "prepared", "serving"]
