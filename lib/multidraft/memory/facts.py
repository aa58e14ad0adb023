"""Representation's tables: who said what of each name, and when. No value replaces another."""

import json
from collections.abc import Sequence
from typing import Any

from multidraft.base.home import Home
from multidraft.deciding.claims import LONGEST_QUESTION, claims_in, key_of, same_key
from multidraft.formats import records as r
from multidraft.formats.spans import FUNCTION_WORDS
from multidraft.log import Log, Row
from multidraft.memory.episode import is_confirmed, is_refuted, settled_answer
from multidraft.memory.tables import OUTCOME_KINDS, MemoryTables
from multidraft.memory.words import words_of
from multidraft.story.projection import as_json
from multidraft.story.story import Story
from multidraft.topology import Topology, spec

MOST_STATEMENTS = 200  # that are read of one name, the newest


class Facts(MemoryTables):
    """A job's facts. A `key` is a name without its case and punctuation."""

    tables = {
        "statements": """
            CREATE TABLE statements (
                key, row, name, value, source, at, request, trusted, PRIMARY KEY (key, row));
            CREATE INDEX statements_by_request ON statements (request)""",
        "name_words": """
            CREATE TABLE name_words (word, key, word_count, PRIMARY KEY (word, key)) WITHOUT ROWID;
            CREATE INDEX name_words_by_key ON name_words (key)""",
        # Kept because another topic may be read later, and bring a statement from before.
        "forgotten": "CREATE TABLE forgotten (key PRIMARY KEY, at)",
        # Answers that were marked wrong, each as its digest.
        "refuted": """
            CREATE TABLE refuted (request PRIMARY KEY, key, value, at);
            CREATE INDEX refuted_by_key ON refuted (key)""",
    }
    topics = (r.INPUT, "action.", "tool.")
    kinds = (*OUTCOME_KINDS, r.Told, r.ToolEnded)

    def __init__(
        self, home: Home, log: Log, topology: Topology, instance: spec.Representation
    ) -> None:
        self._instance = instance
        super().__init__(home, log, topology, instance, [instance.subject, instance.fields])

    # Filling the tables

    def take(self, rows: Sequence[Row[Any]]) -> None:
        for row in rows:
            match row.record:
                case r.Told(job=self.job, name=name, value=value):
                    self._add(name, value, "the user", row, trusted=True)
                case r.Forgotten(job=self.job, fact=name) if name:
                    self._forget(name, row.at)
        self._take_tool_results([row for row in rows if _shows_facts(row.record)])
        outcomes = [row for row in rows if isinstance(row.record, OUTCOME_KINDS)]
        for story in self.stories_of(outcomes):
            self._take_outcome(story)

    def _take_tool_results(self, results: Sequence[Row[r.ToolEnded]]) -> None:
        remembered = {story.id for story in self.stories_of(results) if not story.forgotten}
        intents = {row.id: row.record for row in self.log.about(remembered, [r.ToolBegan])}
        for result in results:
            if result.request not in remembered:
                continue
            intent = intents[result.cause or ""]
            for name, value in result.record.facts.items():
                self._add(name, value, f"the tool {intent.tool}", result, intent.trusted)

    def _take_outcome(self, story: Story) -> None:
        """Replace what the request's answer has said with what it says now."""
        self.db.execute("DELETE FROM refuted WHERE request = ?", [story.id])
        if story.forgotten:  # what its tools showed goes too
            self._remove("request = ?", story.id)
            return

        source = f"the confirmed answer of request {story.id}"
        self._remove("request = ? AND source = ?", story.id, source)
        ruling = story.feedback or story.reply
        if ruling is None:
            return
        # With no subject, the name is a question. Its answer says nothing of another question that
        # differs by a word.
        has_subject = bool(self._instance.subject)
        if is_confirmed(story):
            for name, value in self._claims(story, settled_answer(story)).items():
                self._add(name, value, source, ruling, trusted=False, found_by_words=has_subject)
        # With a subject there are several claims, and no telling which of them was wrong.
        elif story.reply and is_refuted(story) and not has_subject:
            for name, value in self._claims(story, story.reply.record.answer).items():
                refuted = (story.id, key_of(name), same_key(value), ruling.at)
                self.db.execute("INSERT INTO refuted VALUES (?, ?, ?, ?)", refuted)

    def _claims(self, story: Story, answer: Any) -> dict[str, Any]:
        return claims_in(answer, story.source_text(), self._instance)

    def _add(
        self,
        name: str,
        value: Any,
        source: str,
        row: Row[Any],
        trusted: bool,
        found_by_words: bool = True,
    ) -> None:
        key = key_of(name)
        if self.select("SELECT 1 FROM forgotten WHERE key = ? AND at >= ?", key, row.at):
            return
        statement = (key, row.id, name, as_json(value), source, row.at, row.request, trusted)
        self.db.execute("REPLACE INTO statements VALUES (?, ?, ?, ?, ?, ?, ?, ?)", statement)
        if found_by_words:
            words = [word for word in words_of(name) if word not in FUNCTION_WORDS]
            self.db.executemany(
                "REPLACE INTO name_words VALUES (?, ?, ?)",
                [(word, key, len(words)) for word in words],
            )

    def _forget(self, name: str, at: float) -> None:
        key = key_of(name)
        self.db.execute("REPLACE INTO forgotten VALUES (?, ?)", (key, at))
        self._remove("key = ? AND at <= ?", key, at)

    def _remove(self, where: str, *parameters: object) -> None:
        """Remove statements, and the words of any name that is left with none."""
        removed = self.select(f"DELETE FROM statements WHERE {where} RETURNING key", *parameters)
        for (key,) in removed:
            if not self.select("SELECT 1 FROM statements WHERE key = ? LIMIT 1", key):
                self.db.execute("DELETE FROM name_words WHERE key = ?", [key])

    # Reading them

    def names(self) -> list[str]:
        """The key of every name that something is known of, in order."""
        return [key for (key,) in self.select("SELECT DISTINCT key FROM statements ORDER BY key")]

    def bearing_on(self, text: str, most: int) -> list[str]:
        """The text's own key, and then those whose words are in the text, the longest first.

        A name of three or more words may lack one, and then comes after those that lack none.
        """
        sql = """
            SELECT key FROM name_words WHERE word IN (SELECT value FROM json_each(?))
            GROUP BY key
            HAVING max(word_count) - count(*) <= CASE WHEN max(word_count) > 2 THEN 1 ELSE 0 END
            ORDER BY max(word_count) - count(*), count(*) DESC, key
            LIMIT ?
        """
        by_words = [key for (key,) in self.select(sql, as_json(words_of(text)), most)]
        as_question = key_of(text[: LONGEST_QUESTION + 1])
        return list(dict.fromkeys([as_question, *by_words]))

    def about(self, name: str) -> list[r.Fact]:
        """Each value that was given for a name, the most recently given first."""
        key = key_of(name)
        # A value is known by its digest, so that "80" and 80 are one.
        newest: dict[str, tuple[str, Any]] = {}  # by value: the name and the value as last given
        support: dict[str, list[r.Witness]] = {}  # by value
        latest_of_source: dict[str, str] = {}
        for given_name, value_json, source, at, row, trusted in self._statements(key):
            value = json.loads(value_json)
            value_key = same_key(value)
            newest.setdefault(value_key, (given_name, value))
            support.setdefault(value_key, []).append(r.Witness(source, at, row, bool(trusted)))
            latest_of_source.setdefault(source, value_key)

        sql = "SELECT value, max(at) FROM refuted WHERE key = ? GROUP BY value"
        refuted_at = dict(self.select(sql, key))
        facts = []
        for value_key, (given_name, value) in newest.items():
            witnesses = support[value_key]
            is_a_latest_word = value_key in latest_of_source.values()
            is_refuted_since = refuted_at.get(value_key, 0) >= witnesses[0].at
            standing = is_a_latest_word and not is_refuted_since
            facts.append(r.Fact(given_name, value, standing, tuple(witnesses)))
        return facts

    def _statements(self, key: str) -> list[Any]:
        sql = """
            SELECT name, value, source, at, row, trusted FROM statements WHERE key = ?
            ORDER BY at DESC, row DESC LIMIT ?
        """
        return self.select(sql, key, MOST_STATEMENTS)


def _shows_facts(record: r.Record) -> bool:
    return isinstance(record, r.ToolEnded) and bool(record.facts)
