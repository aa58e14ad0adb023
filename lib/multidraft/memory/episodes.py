"""Episodic Memory's tables, and finding the past requests that are like a text."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from multidraft.base.values import as_text, digest
from multidraft.deciding.claims import same_key
from multidraft.formats import records as r
from multidraft.formats.typed_values import plain_text
from multidraft.log import Row
from multidraft.memory.episode import is_confirmed, is_refuted, settled_answer
from multidraft.memory.words import words_of
from multidraft.story.projection import ENDINGS, Projection, as_json

if TYPE_CHECKING:
    from multidraft.memory.vectors import Vectors

# Starts each word of a confirmed episode. As a word of its own, a search would have to read its
# every posting.
CONFIRMED = "§"
POSTINGS = 6000  # read for one search, from its rarest words, however large the memory is
A_WORD = 1500
CANDIDATES = 30


def _words(marked: str) -> list[str]:
    return marked.replace(CONFIRMED, "").split()


class Episodes(Projection):
    tables = {
        "episodes": "CREATE TABLE episodes (id INTEGER PRIMARY KEY, request UNIQUE, confirmed,"
        " embedded); CREATE INDEX lacking ON episodes (id) WHERE NOT embedded",
        "rulings": "CREATE TABLE rulings (id INTEGER PRIMARY KEY, text, at, answer, is_right);"
        "CREATE INDEX by_text ON rulings (text, at)",
        "search": "CREATE VIRTUAL TABLE search USING fts5(words, tokenize = ascii, detail = none)",
        "spread": "CREATE TABLE spread (word PRIMARY KEY, episodes) WITHOUT ROWID",
        "vectors": "CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector)",
    }
    topics = (r.INPUT, "action.", "episodic.")
    kinds = (*ENDINGS, r.Embedded)
    _vectors: "Vectors | None" = None

    def settings(self, instance: Any) -> Any:
        self._model: str | None = instance.embeddings
        return [self._model, CONFIRMED]

    def take(self, rows: Sequence[Row[Any]]) -> None:
        db, spread = self.db, Counter[str]()
        vectors = {
            row.request: row.record.vector
            for row in rows
            if isinstance(row.record, r.Embedded) and row.record.model == self._model
        }
        for story in self.outlines(rows):
            number, kept = story.submission.offset, story.reply and not story.forgotten
            for (old,) in db.execute(
                "SELECT words FROM search WHERE rowid = ?", [number]
            ).fetchall():
                spread.subtract([*_words(old), ""])
                db.execute("DELETE FROM search WHERE rowid = ?", [number])
                db.execute("DELETE FROM episodes WHERE id = ?", [number])
                db.execute("DELETE FROM rulings WHERE id = ?", [number])
            if not kept:
                db.execute("DELETE FROM vectors WHERE id = ?", [number])
                continue
            has_answer, answer = settled_answer(story)
            said = words_of(as_text(answer)) if has_answer else []
            words = [*dict.fromkeys([*words_of(story.source_text()), *said])]
            mark = CONFIRMED * (confirmed := is_confirmed(story))
            spread.update([*words, ""])  # the empty word counts the episodes
            marked = " ".join(mark + word for word in words)
            db.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (number, marked))
            if story.reply and (confirmed or is_refuted(story)):
                text, at = (
                    digest(plain_text(story.source_text())),
                    (story.feedback or story.reply).at,
                )
                ruled = same_key(answer if confirmed else story.reply.record.answer)
                db.execute(
                    "INSERT INTO rulings VALUES (?, ?, ?, ?, ?)",
                    (number, text, at, ruled, confirmed),
                )
            if story.id in vectors:
                db.execute("REPLACE INTO vectors VALUES (?, ?)", (number, vectors[story.id]))
                if self._vectors:
                    self._vectors.add([(number, vectors[story.id])])
            db.execute(
                "INSERT INTO episodes"
                " VALUES (?1, ?2, ?3, EXISTS (SELECT 1 FROM vectors WHERE id = ?1))",
                (number, story.id, confirmed),
            )
        changes = [(word, change) for word, change in spread.items() if change]
        db.executemany(
            "INSERT INTO spread VALUES (?1, ?2) ON CONFLICT DO UPDATE SET episodes = episodes + ?2",
            changes,
        )
        gone = [(word,) for word, change in changes if change < 0]
        db.executemany("DELETE FROM spread WHERE word = ? AND episodes = 0", gone)

    @property
    def count(self) -> int:
        return self._spread([""]).get("", 0)

    def unembedded(self, most: int) -> list[str]:
        sql = "SELECT request FROM episodes WHERE NOT embedded ORDER BY id DESC LIMIT ?"
        return [request for (request,) in self.select(sql, most)]

    def overruled(self, requests: Iterable[str]) -> set[str]:
        """Those whose answer a later ruling on the same text calls wrong, or replaces."""
        found = self.select(
            "SELECT request FROM episodes JOIN rulings own USING (id)"
            " WHERE request IN (SELECT value FROM json_each(?)) AND EXISTS (SELECT 1 FROM rulings"
            " WHERE text = own.text AND at > own.at AND (answer = own.answer) != is_right)",
            as_json(list(requests)),
        )
        return {request for (request,) in found}

    def _spread(self, words: Sequence[str]) -> dict[str, int]:
        sql = "SELECT word, episodes FROM spread WHERE word IN (SELECT value FROM json_each(?))"
        return dict(self.select(sql, as_json(list(words))))

    def like(
        self, text: str, most: int, confirmed: bool, vector: Sequence[float] | None = None
    ) -> dict[str, float]:
        """Requests with their similarity, from 0 to 1, the most similar and then the newest first.

        That is the share of words in common, rare ones counting most; with a vector, the mean of
        that and the cosine.
        """
        asked, total = words_of(text), self.count
        spread = self._spread(asked)

        def weight(word: str) -> float:
            return math.log(1 + (total + 1) / (spread.get(word, 0) + 1))

        votes, left = defaultdict[int, float](float), POSTINGS
        for word in sorted(spread, key=spread.__getitem__):
            match = f'"{CONFIRMED}{word}"' + f' OR "{word}"' * (not confirmed)
            sql = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?"
            found, own = self.select(sql, match, A_WORD), weight(word)
            for (number,) in found:
                votes[number] += own
            if (left := left - max(len(found), 50)) <= 0:
                break
        numbers = sorted(votes, key=lambda n: (-votes[n], -n))[: max(CANDIDATES, 2 * most)]
        cosines = self._index().cosines(vector) if vector else None
        numbers += (
            cosines.best(max(CANDIDATES, 2 * most) * (10 if confirmed else 1)) if cosines else []
        )
        candidates = self.select(
            "SELECT id, request, words FROM episodes CROSS JOIN search ON search.rowid = id"
            " WHERE id IN (SELECT value FROM json_each(?)) AND confirmed >= ?",
            *(json.dumps(numbers), confirmed),
        )
        if confirmed:
            overruled = self.overruled(request for _, request, _ in candidates)
            candidates = [each for each in candidates if each[1] not in overruled]
        theirs = {number: set(_words(words)) for number, _, words in candidates}
        spread |= self._spread(sorted(set().union(*theirs.values()) - spread.keys()))
        weights = {word: weight(word) for word in (*spread, *asked)}
        whole, scored = sum(weights[word] for word in asked), []
        for number, request, _ in candidates:
            shared = sum(weights[word] for word in asked if word in theirs[number])
            score = shared and shared / math.sqrt(
                whole * math.fsum(weights[w] for w in theirs[number])
            )
            if cosines and (cosine := cosines.of(number)) is not None:
                score = (score + max(0.0, cosine)) / 2
            scored.append((round(score, 4), number, request))
        return {
            request: score for score, _, request in sorted(scored, reverse=True)[:most] if score
        }

    def _index(self) -> "Vectors":
        from multidraft.memory.vectors import Vectors

        if self._vectors is None:
            self._vectors = Vectors()
            self._vectors.add(self.select("SELECT id, vector FROM vectors"))
        return self._vectors
