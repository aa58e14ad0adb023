"""Other names for tests/pipeline.py, which new tests should import."""

from tests.pipeline import Pipeline as Inline
from tests.pipeline import ask_once as ask_inline

__all__ = ["Inline", "ask_inline"]
