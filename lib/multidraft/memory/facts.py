"""Representation's tables: who said what of each name, and when. No value replaces another."""

import json
from collections.abc import Sequence
from typing import Any

from multidraft.deciding.claims import LONGEST_QUESTION, claims_in, key_of, same_key
from multidraft.formats import records as r
from multidraft.formats.spans import FUNCTION_WORDS
from multidraft.log import Row
from multidraft.memory.episode import is_confirmed, is_refuted, settled_answer
from multidraft.memory.words import words_of
from multidraft.story.projection import ENDINGS, Projection, as_json
from multidraft.story.story import Story

MOST_WITNESSES = 200  # of one name, the newest


class Facts(Projection):
    tables = {
        "said": "CREATE TABLE said (key, row, name, value, source, at, request, trusted,"
        " PRIMARY KEY (key, row)); CREATE INDEX by_request ON said (request)",
        "named": "CREATE TABLE named (word, key, words, PRIMARY KEY (word, key)) WITHOUT ROWID;"
        "CREATE INDEX by_key ON named (key)",
        "forgotten": "CREATE TABLE forgotten (key PRIMARY KEY, at)",
        "refuted": "CREATE TABLE refuted (request PRIMARY KEY, key, value, at);"
        "CREATE INDEX by_name ON refuted (key)",
    }
    topics = (r.INPUT, "action.", "tool.")
    kinds = (*ENDINGS, r.Told, r.ToolEnded)

    def settings(self, instance: Any) -> Any:
        self._instance = instance
        return [instance.subject, instance.fields]

    def take(self, rows: Sequence[Row[Any]]) -> None:
        job = self._topology.name
        for row in rows:
            if isinstance(row.record, r.Told) and row.record.job == job:
                self._say(row.record.name, row.record.value, "the user", row, trusted=True)
            elif isinstance(row.record, r.Forgotten) and row.record.fact and row.record.job == job:
                self.db.execute(
                    "REPLACE INTO forgotten VALUES (?, ?)", (key_of(row.record.fact), row.at)
                )
                self._remove("key = ? AND at <= ?", key_of(row.record.fact), row.at)
        seen = [row for row in rows if isinstance(row.record, r.ToolEnded) and row.record.facts]
        ours = {story.id for story in self.outlines(seen) if not story.forgotten}
        intents = {row.id: row.record for row in self._log.about(ours, [r.ToolBegan])}
        for row in (each for each in seen if each.request in ours):
            intent = intents[row.cause or ""]
            for name, value in row.record.facts.items():
                self._say(name, value, f"the tool {intent.tool}", row, intent.trusted)
        for story in self.outlines([row for row in rows if isinstance(row.record, ENDINGS)]):
            source = f"the confirmed answer of request {story.id}"
            self._remove("request = ? AND (source = ? OR ?)", story.id, source, story.forgotten)
            self._note_refuted(story)
            if (
                (last := story.feedback or story.reply)
                and is_confirmed(story)
                and not story.forgotten
            ):
                claims = claims_in(settled_answer(story)[1], story.source_text(), self._instance)
                for name, value in claims.items():
                    self._say(name, value, source, last, trusted=False)

    def _note_refuted(self, story: Story) -> None:
        """With a subject there are several claims, and no telling which was wrong."""
        self.db.execute("DELETE FROM refuted WHERE request = ?", [story.id])
        if story.forgotten or self._instance.subject or not is_refuted(story):
            return
        assert story.reply and story.feedback
        claims = claims_in(story.reply.record.answer, story.source_text(), self._instance)
        for name, value in claims.items():
            values = (story.id, key_of(name), same_key(value), story.feedback.at)
            self.db.execute("INSERT INTO refuted VALUES (?, ?, ?, ?)", values)

    def _say(self, name: str, value: Any, source: str, row: Row[Any], trusted: bool) -> None:
        key = key_of(name)
        if self.select("SELECT 1 FROM forgotten WHERE key = ? AND at >= ?", key, row.at):
            return
        values = (key, row.id, name, as_json(value), source, row.at, row.request, trusted)
        self.db.execute("REPLACE INTO said VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        # The answer to one question says nothing of another that differs by a word.
        is_question = source.startswith("the confirmed") and not self._instance.subject
        words = [] if is_question else [w for w in words_of(name) if w not in FUNCTION_WORDS]
        self.db.executemany(
            "REPLACE INTO named VALUES (?, ?, ?)", [(w, key, len(words)) for w in words]
        )

    def _remove(self, where: str, *parameters: object) -> None:
        for (key,) in self.select(f"DELETE FROM said WHERE {where} RETURNING key", *parameters):
            if not self.select("SELECT 1 FROM said WHERE key = ? LIMIT 1", key):
                self.db.execute("DELETE FROM named WHERE key = ?", [key])

    def names(self) -> list[str]:
        return [key for (key,) in self.select("SELECT DISTINCT key FROM said ORDER BY key")]

    def bearing_on(self, text: str, most: int) -> list[str]:
        """The names whose words are in the text, the longest first. A long one may lack a word."""
        found = self.select(
            "SELECT key FROM named WHERE word IN (SELECT value FROM json_each(?)) GROUP BY key"
            " HAVING count(*) >= max(words) - (max(words) > 2) ORDER BY max(words) - count(*),"
            " count(*) DESC, key LIMIT ?",
            *(as_json(words_of(text)), most),
        )
        return list(
            dict.fromkeys([key_of(text[: LONGEST_QUESTION + 1]), *(key for (key,) in found)])
        )

    def about(self, name: str) -> list[r.Fact]:
        """Each value that was given, the most recently given first."""
        rows = self.select(
            "SELECT name, value, source, at, row, trusted FROM said WHERE key = ?"
            " ORDER BY at DESC, row DESC LIMIT ?",
            *(key_of(name), MOST_WITNESSES),
        )
        camps: dict[str, list[Any]] = {}
        latest: dict[str, str] = {}
        for row in rows:
            camps.setdefault(key := same_key(json.loads(row[1])), []).append(row)
            latest.setdefault(row[2], key)
        sql = "SELECT value, max(at) FROM refuted WHERE key = ? GROUP BY value"
        refuted = dict(self.select(sql, key_of(name)))
        return [
            r.Fact(
                camp[0][0],
                json.loads(camp[0][1]),
                key in latest.values() and camp[0][3] > refuted.get(key, 0),
                tuple(r.Witness(source, at, row, bool(ok)) for _, _, source, at, row, ok in camp),
            )
            for key, camp in camps.items()
        ]
