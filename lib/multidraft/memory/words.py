"""A text's words, for finding it again."""

import re
import unicodedata

MOST = 400


def words_of(text: str) -> list[str]:
    """Each once, in order. Scripts without spaces go by the character."""
    folded = unicodedata.normalize("NFKC", text[:20_000]).casefold()
    found = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{1,40}", folded)
    return list(dict.fromkeys(found))[:MOST]
