"""A method for a task whose whole answer is made of labels."""

from collections.abc import Sequence

from multidraft.learning.methods.filling import Filling
from multidraft.learning.methods.protocol import Example


class Classifying(Filling):
    def train(self, examples: Sequence[Example]) -> bytes | None:
        """Examples that all have one answer do not show what sets it apart from any other."""
        if all(example.answer == examples[0].answer for example in examples):
            return None
        return super().train(examples)
