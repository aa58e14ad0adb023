"""The paths that a request can mean, so that the model picks one and invents none.

A request about many files is offered as a pattern, such as `inbox/*.pdf`, and one that sorts them
by a job's answers as `filed/${supplier}/`. `lifting.py` makes steps of those.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property

from multidraft.formats.paths import Role
from multidraft.formats.plan import references
from multidraft.formats.spans import FUNCTION_WORDS
from multidraft.reason_plan.strategies.calling.material import PATH, QUOTED, Material
from multidraft.reason_plan.strategies.calling.relevance import words_in

MOST_FILES = 100  # that are offered where the request names none
_NAME = r"(?P<name>\w[\w-]*)(?![\w/-]|\.\w)"
_KIND = r"(?:sub-?)?(?:folder|director(?:y|ies))s?"
_TOWARDS = "to|into|under|inside"
_FILLERS = rf"(?:(?:the|a|an|my|our|new|{_KIND}|called|named)\s+)*"
_FOLDER_CUES = [
    rf"\b(?:{_TOWARDS}|in|from|out of)\s+{_FILLERS}(?={_NAME})",
    rf"(?<![\w/.-]){_NAME}\s+{_KIND}\b",
]
_NO_FOLDER = re.compile(
    rf"{_KIND}|{_TOWARDS}|files?|new|my|our|each|every|all|one|own|it|them|same|out", re.IGNORECASE
)
_NO_SUFFIX = FUNCTION_WORDS | {"all", "any", "each", "many", "my", "our", "some", "copy", "move"}
_SUFFIXES_IN_WORDS = {"text": "txt", "markdown": "md"}
_PATH_WITH_A_SPACE = re.compile(r"(?P<start>[\w-]+/[\w/-]*\w) [\w-]+\.[A-Za-z]\w{1,4}\b")
_MANY = re.compile(r"\b(?:all|every|each|everything|files)\b", re.IGNORECASE)
_SORTED_BY = re.compile(r"\b(?:by|per|each|their|its|after|according to)\b([^.,;]*)", re.I)


@dataclass(frozen=True)
class Places:
    material: Material
    files: Sequence[str] | None  # in the workspace. None where they may not be listed
    folders: Sequence[str] = ()
    fields: Sequence[str] = ()  # that a job's settled answers have a name for
    to_come: Sequence[str] = ()  # what the draft's earlier calls have named
    retrying: Sequence[str] = ()  # the values of the call that is to be mended

    def options(self, role: Role) -> list[str]:
        """Empty if the request leaves it open."""
        match role:
            case "file":
                found = [*self._existing_files, *self._patterns] or self._named_files
                if self.sorts_by_answers:
                    found = self._patterns or ["*"]
                found = list(filter(self._exists, self.retrying)) or found
            case "folder":
                found = self._existing_folders or self._named_folders
            case "new file":
                found = self._new_files
            case "destination":
                folders = [f"{folder}/" for folder in self._named_folders]
                found = self._sorting_folders or [*self._new_names, *folders]
            case _:
                placed = {_last(path) for path in self._existing_files}
                others = [path for path in self._named_files if path not in placed]
                found = [*self._existing_files, *others, *self._patterns, *self._existing_folders]
        return list(dict.fromkeys(found))

    @property
    def has_somewhere_to_go(self) -> bool:
        """Whether the request names a folder, and some other place."""
        return bool(self._named_folders) and len({*self._named_folders, *self._written}) > 1

    @property
    def sorts_by_answers(self) -> bool:
        return bool(self._sorting_folders)

    @property
    def retries_a_file(self) -> bool:
        return any(map(self._exists, self.retrying))

    @property
    def name_patterns(self) -> list[str]:
        return [_last(path) for path in self._written if "*" in path] or self._suffixes

    @cached_property
    def _written(self) -> list[str]:
        """A quoted name may have spaces in it, and its parts are then no names."""
        quoted = [text for text in self.material.quoted if self._looks_like_a_path(text)]
        bare = [path for path in self.material.paths if not any(path in one for one in quoted)]
        return [text.removeprefix("./") or "." for text in (*quoted, *bare)]

    def _looks_like_a_path(self, text: str) -> bool:
        is_known = text in self.folders or self._is_a_files_name(text)
        return is_known or bool(re.search(r"/|\.[A-Za-z]\w{1,4}$", text))

    @cached_property
    def _named_files(self) -> list[str]:
        written = [path for path in self._written if "*" not in path and path not in self.folders]
        return [
            path for path in written if posixpath.splitext(path)[1] or self._is_a_files_name(path)
        ]

    def _is_a_files_name(self, text: str) -> bool:
        return any(text in (file, _last(file)) for file in self.files or ())

    def _exists(self, path: str) -> bool:
        return path in (self.files or ())

    @cached_property
    def _named_folders(self) -> list[str]:
        named = [path for path in self._written if "*" not in path]
        named = [path.rstrip("/") for path in named if path not in self._named_files]
        for cue in _FOLDER_CUES:
            for match in re.finditer(cue, self.material.request, re.IGNORECASE):
                name = match["name"]
                if name.lower() not in FUNCTION_WORDS and not _NO_FOLDER.fullmatch(name):
                    named.append(name)
        for quoted in self.material.quoted:
            name = re.escape(quoted)
            if re.search(
                rf"\b(?:{_KIND}|{_TOWARDS}|in|called|named) .{name}|{name}. {_KIND}", self._request
            ):
                named.append(quoted)
        named = [name for name in named if name not in self._named_files]
        return list(dict.fromkeys(self._known_folder(name) or name for name in named))

    @property
    def _request(self) -> str:
        return self.material.request

    def _known_folder(self, name: str) -> str | None:
        if name in self.folders:
            return name
        lower = name.lower()
        fitting = [one for one in self.folders if lower in (one.lower(), _last(one).lower())]
        return fitting[0] if len(fitting) == 1 else None

    @cached_property
    def _existing_folders(self) -> list[str]:
        named = [folder for folder in self._named_folders if folder in self.folders]
        named += [posixpath.dirname(path) for path in self._written if "*" in path and "/" in path]
        sources = [folder for folder in named if not self._is_a_destination(folder)]
        if sources:
            return sources
        words = re.findall(r"[\w-]+", PATH.sub(" ", self._request))
        mentioned = list(dict.fromkeys(filter(None, map(self._known_folder, words))))
        return [one for one in mentioned if not self._is_a_destination(one)] or named

    def _is_a_destination(self, folder: str) -> bool:
        cue = rf"\b(?:{_TOWARDS})\s+{_FILLERS}\W?(?:[\w-]+/)*{re.escape(_last(folder))}\b(?![./]\w)"
        return bool(re.search(cue, self._request, re.IGNORECASE))

    @cached_property
    def _existing_files(self) -> list[str]:
        """A bare name stands for the file of that name, in a folder that is named if one has it."""
        found = []
        for path in self._named_files:
            in_named = [f"{folder}/{path}" for folder in self._existing_folders]
            nearest = [one for one in (*in_named, path) if self._exists(one)]
            anywhere = [one for one in self.files or () if _last(one).lower() == path.lower()]
            found += nearest or anywhere
            found += [one for one in self.to_come if _last(one) == _last(path)]
        return found

    @cached_property
    def _patterns(self) -> list[str]:
        if self.files is None:
            return []
        written = [path for path in self._written if "*" in path]
        if self._existing_files and not written and not _MANY.search(self._request):
            return []
        whole = [path for path in written if "/" in path]
        names = [path for path in written if "/" not in path] or self._suffixes
        if whole and not names:
            return whole
        folders = [f"{folder}/" for folder in self._existing_folders]
        patterns = [folder + name for folder in folders for name in names or ["*"]]
        with_files = list(filter(self._has_files, patterns))
        return whole + (with_files or list(filter(self._has_files, names)) or patterns)

    def _has_files(self, pattern: str) -> bool:
        depth = pattern.count("/")
        at_that_depth = (file for file in self.files or () if file.count("/") == depth)
        return any(fnmatch(file.lower(), pattern.lower()) for file in at_that_depth)

    @cached_property
    def _suffixes(self) -> list[str]:
        """`*.pdf` for "the PDFs", "the .pdf files" and "each PDF"."""
        text = self._request
        for path in self._written:
            text = text.replace(path, " ")
        known = {posixpath.splitext(file)[1][1:].lower() for file in self.files or ()} - {""}
        # Even if there is no such file: to drop the word would take every file.
        known |= set(re.findall(r"\b([a-z][a-z0-9]{1,3}) files?\b", text.lower())) - _NO_SUFFIX
        known |= {"markdown"}
        words = set(re.findall(r"\w+", text.lower())).difference(self._named_folders)
        found = [one for one in sorted(known) if words & {one, f"{one}s"}]
        found += re.findall(r"(?<![\w.])\.([a-z]\w{0,4})\b", text.lower())
        found = [_SUFFIXES_IN_WORDS.get(suffix, suffix) for suffix in found]
        return [f"*.{suffix}" for suffix in dict.fromkeys(found)]

    @cached_property
    def _new_files(self) -> list[str]:
        """Those that an earlier call has not read, unless there are no others."""
        named = [path for path in self._named_files if path not in self.to_come]
        return list(self._also_in_folders(named or self._named_files))

    def _also_in_folders(self, paths: Sequence[str]) -> Iterator[str]:
        for path in paths:
            is_placed = rf"{re.escape(path)}\W? (?:in|into|under|inside) (?:the )?(?:{_KIND} )?"
            folders = [
                folder
                for folder in self._named_folders
                if re.search(is_placed + re.escape(_last(folder)), self._request, re.IGNORECASE)
            ]
            yield from [f"{folder}/{path}" for folder in folders] or [path]

    @cached_property
    def _new_names(self) -> list[str]:
        """A file that is renamed stays in its folder."""
        existing = {_last(path).lower() for path in self._existing_files}
        is_new = [path for path in self._named_files if not self._exists(path)]
        names = [path for path in is_new if "/" in path or path.lower() not in existing]
        if "renam" not in self.material.words:
            return list(self._also_in_folders(names))
        folders = [posixpath.dirname(path) for path in self._existing_files] or [""]
        return [name if "/" in name else posixpath.join(f, name) for name in names for f in folders]

    @cached_property
    def _sorting_folders(self) -> list[str]:
        sorted_by = words_in(" ".join(_SORTED_BY.findall(self._request)))
        whole = [field for field in self.fields if words_in(field) and words_in(field) <= sorted_by]
        by_its_end = [f for f in self.fields if words_in(f.rpartition("_")[2]) & sorted_by]
        fields = whole or by_its_end
        if len(whole) > 1:  # "by supplier and year"
            request = self._request.lower()
            fields.sort(key=lambda field: request.rfind(field.lower().rpartition("_")[2]))
        levels = [references.to(field) for field in fields]
        if len(whole) > 1:
            levels = ["/".join(levels)]
        field_words = words_in(" ".join(fields))
        named = [name for name in self._named_folders if not words_in(name) & field_words]
        sources = {posixpath.dirname(pattern) for pattern in self._patterns}
        folders = [name for name in named if name not in sources] or sorted(sources) or ["."]
        paths = [posixpath.join(folder, level) for folder in folders for level in levels]
        return [path.removeprefix("./") + "/" for path in paths]


def with_names_quoted(material: Material, names: Sequence[str]) -> Material:
    """With quotes around the real names in the request that would not be seen as one path.

    Else "my report.txt" would be taken for report.txt, and "Makefile" for no file at all.
    """
    request = material.request
    lower = request.lower()
    mentioned = {one for name in names for one in (name, _last(name)) if one.lower() in lower}
    exact = {name for name in mentioned if name in request}
    mentioned = exact | {name for name in mentioned if posixpath.splitext(name)[1]}
    mentioned |= {
        one[0] for one in _PATH_WITH_A_SPACE.finditer(request) if one["start"] not in names
    }
    unusual = [name for name in mentioned if not PATH.fullmatch(name) and not _is_a_word(name)]
    if not unusual:
        return material
    unusual.sort(key=len, reverse=True)
    spelled = {name.lower(): name for name in unusual} | {name: name for name in unusual}

    def in_quotes(found: re.Match[str]) -> str:
        name = found["name"]
        return f"`{spelled.get(name) or spelled.get(name.lower(), name)}`" if name else found[0]

    any_of_them = "|".join(map(re.escape, unusual))
    pattern = rf"{QUOTED.pattern}|(?<![\w/.])(?P<name>{any_of_them})(?![\w/]|\.\w)"
    quoted = re.sub(pattern, in_quotes, request, flags=re.IGNORECASE)
    return replace(material, request=quoted)


def _is_a_word(name: str) -> bool:
    return name.isalpha() and name.islower()


def _last(path: str) -> str:
    return posixpath.basename(path)
