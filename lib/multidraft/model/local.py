"""The old names, until their callers have switched."""

from multidraft.model.ollama.local import Install, recorded
from multidraft.model.ollama.local import install_to_start as wanted

__all__ = ["Install", "recorded", "wanted"]
