"""Languages as users name them: "deu" or "de", and several as "eng+deu"."""

import re

from babel.core import get_global

_BUILT_IN_SCRIPTS = ("Latn", "Hans", "Hant", "Jpan")
_BEYOND_ITS_ACCENTS = ("vi",)


def is_built_in(languages: str) -> bool:
    """Whether the model that comes with RapidOCR has the letters of all of these."""
    return all(map(_is_built_in, languages.split("+")))


def _is_built_in(name: str) -> bool:
    language = language_of(name)
    likely: str = get_global("likely_subtags").get(language, "")
    is_variant = "_" in name and language != "zh"  # such as aze_cyrl or jpn_vert
    has_script = any(script in likely for script in _BUILT_IN_SCRIPTS)
    return has_script and not is_variant and language not in _BEYOND_ITS_ACCENTS


def language_of(name: str) -> str:
    """The same for every code of one language."""
    code = re.split("[-_]", name.lower())[0]
    return str(get_global("language_aliases").get(code, code)).partition("_")[0]
