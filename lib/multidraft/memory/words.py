"""A text's words, for finding it again."""

import re
import unicodedata

MOST = 400
_ACCENTS = r"(?<=[a-z])[\u0300-\u036f]+"


def words_of(text: str) -> list[str]:
    """Each once, in order, without accents. Scripts without spaces go by the character."""
    bare = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text[:20_000]).casefold())
    folded = unicodedata.normalize("NFC", bare)
    found = re.findall(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]{1,40}", folded)
    return list(dict.fromkeys(found))[:MOST]
