"""Episodic Memory's tables, and finding the past requests that are like a text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from multidraft.base.home import Home
from multidraft.base.values import as_text, digest
from multidraft.deciding.claims import same_key
from multidraft.formats import records as r
from multidraft.formats.values import plain_text
from multidraft.log import Log, Row
from multidraft.memory.episode import (
    has_a_judged_plan,
    has_settled_answer,
    is_confirmed,
    is_refuted,
    settled_answer,
)
from multidraft.memory.tables import OUTCOME_KINDS, OUTLINE_KINDS, MemoryTables
from multidraft.memory.words import overlap, rarity, words_of
from multidraft.story.projection import as_json
from multidraft.story.story import Story
from multidraft.topology import Topology, spec

if TYPE_CHECKING:
    from multidraft.memory.vectors import Cosines, Vectors

# In the index, this starts each word of a confirmed episode. Were it a word of its own, a search
# would have to read its every posting.
CONFIRMED_MARK = "§"
ANY_WORD = ""  # every episode counts as having it, so its count is theirs

# A search reads the postings of its rarest words up to these limits, however large the memory is.
POSTINGS_PER_SEARCH = 6000
POSTINGS_PER_WORD = 1500
LEAST_COST_OF_A_WORD = 50  # in postings
LEAST_CANDIDATES = 30
PLANS_SEARCHED = 5000  # the newest
NEIGHBOURS_PER_CONFIRMED = 10  # the matrix holds unconfirmed episodes too, so take more from it


class _Candidate(NamedTuple):
    episode: int
    request: str
    words: set[str]


class Episodes(MemoryTables):
    """A job's finished requests. An episode's id is the offset of its submission."""

    tables = {
        "episodes": """
            CREATE TABLE episodes (id INTEGER PRIMARY KEY, request UNIQUE, confirmed, embedded);
            CREATE INDEX unembedded ON episodes (id) WHERE NOT embedded""",
        # That an answer to a text is right or wrong. Both are held as their digests.
        "rulings": """
            CREATE TABLE rulings (id INTEGER PRIMARY KEY, text, at, answer, is_right);
            CREATE INDEX by_text ON rulings (text, at)""",
        "plans": "CREATE TABLE plans (id INTEGER PRIMARY KEY, request, words)",
        "search": "CREATE VIRTUAL TABLE search USING fts5(words, tokenize = ascii, detail = none)",
        "word_counts": "CREATE TABLE word_counts (word PRIMARY KEY, episodes) WITHOUT ROWID",
        # `seq` shows which vectors the matrix in memory lacks, whichever process stored them.
        "vectors": """
            CREATE TABLE vectors (seq INTEGER PRIMARY KEY AUTOINCREMENT, id UNIQUE, vector)""",
    }
    topics = (r.INPUT, "action.", "episodic.")
    kinds = (*OUTCOME_KINDS, r.Embedded)
    story_kinds = (*OUTLINE_KINDS, r.Asked, r.Responded)

    def __init__(self, home: Home, log: Log, topology: Topology, instance: spec.Episodic) -> None:
        self._model = instance.embeddings
        super().__init__(home, log, topology, instance, settings=self._model)

    def connected(self) -> None:
        self._matrix: Vectors | None = None
        self._last_seq_in_matrix = 0

    # Filling the tables

    def take(self, rows: Sequence[Row[Any]]) -> None:
        new_vectors = {
            row.request: row.record.vector
            for row in rows
            if isinstance(row.record, r.Embedded) and row.record.model == self._model
        }
        count_changes: Counter[str] = Counter()
        for story in self.stories_of(rows):
            episode = story.submission.offset
            count_changes.subtract(self._remove(episode))
            if story.reply is None or story.forgotten:
                self.db.execute("DELETE FROM vectors WHERE id = ?", [episode])
                continue
            if story.id in new_vectors:
                sql = "REPLACE INTO vectors (id, vector) VALUES (?, ?)"
                self.db.execute(sql, (episode, new_vectors[story.id]))
            count_changes.update(self._insert(episode, story))
            self._insert_ruling(episode, story, story.reply)
            if has_a_judged_plan(story):
                words = " ".join(words_of(story.source_text()))
                self.db.execute("INSERT INTO plans VALUES (?, ?, ?)", (episode, story.id, words))
        self._change_word_counts(count_changes)

    def _remove(self, episode: int) -> list[str]:
        """Remove all of an episode but its vector. Returns the words that it was counted under."""
        found = self.db.execute("SELECT words FROM search WHERE rowid = ?", [episode]).fetchone()
        if found is None:
            return []
        self.db.execute("DELETE FROM search WHERE rowid = ?", [episode])
        self.db.execute("DELETE FROM episodes WHERE id = ?", [episode])
        self.db.execute("DELETE FROM rulings WHERE id = ?", [episode])
        self.db.execute("DELETE FROM plans WHERE id = ?", [episode])
        return [*_unmarked(found[0]), ANY_WORD]

    def _insert(self, episode: int, story: Story) -> list[str]:
        """Returns the words that the episode is to be counted under."""
        words = _words_of_story(story)
        confirmed = is_confirmed(story)
        mark = CONFIRMED_MARK if confirmed else ""
        marked_words = " ".join(mark + word for word in words)
        self.db.execute("INSERT INTO search (rowid, words) VALUES (?, ?)", (episode, marked_words))
        self.db.execute(
            "INSERT INTO episodes"
            " VALUES (?1, ?2, ?3, EXISTS (SELECT 1 FROM vectors WHERE id = ?1))",
            (episode, story.id, confirmed),
        )
        return [*words, ANY_WORD]

    def _insert_ruling(self, episode: int, story: Story, reply: Row[r.Replied]) -> None:
        is_right = is_confirmed(story)
        if not is_right and not is_refuted(story):
            return
        answer = settled_answer(story) if is_right else reply.record.answer
        text_digest = digest(plain_text(story.source_text()))
        ruled_at = (story.feedback or reply).at
        self.db.execute(
            "INSERT INTO rulings VALUES (?, ?, ?, ?, ?)",
            (episode, text_digest, ruled_at, same_key(answer), is_right),
        )

    def _change_word_counts(self, changes: Counter[str]) -> None:
        self.db.executemany(
            "INSERT INTO word_counts VALUES (?1, ?2)"
            " ON CONFLICT DO UPDATE SET episodes = episodes + ?2",
            [(word, change) for word, change in changes.items() if change],
        )
        self.db.executemany(
            "DELETE FROM word_counts WHERE word = ? AND episodes = 0",
            [(word,) for word, change in changes.items() if change < 0],
        )

    # Reading them

    @property
    def count(self) -> int:
        return self._word_counts([ANY_WORD]).get(ANY_WORD, 0)

    def unembedded(self, most: int) -> list[str]:
        """The newest requests that have no vector."""
        sql = "SELECT request FROM episodes WHERE NOT embedded ORDER BY id DESC LIMIT ?"
        return [request for (request,) in self.select(sql, most)]

    def overruled(self, requests: Iterable[str]) -> set[str]:
        """Those whose answer a later ruling on the same text calls wrong, or replaces."""
        sql = """
            SELECT request FROM episodes JOIN rulings own USING (id)
            WHERE request IN (SELECT value FROM json_each(?)) AND EXISTS (
                SELECT 1 FROM rulings later
                WHERE later.text = own.text AND later.at > own.at
                    AND (later.answer = own.answer) != later.is_right
            )
        """
        return {request for (request,) in self.select(sql, as_json(list(requests)))}

    def like(
        self, text: str, most: int, confirmed: bool, vector: Sequence[float] | None = None
    ) -> dict[str, float]:
        """Requests with their similarity, from 0 to 1, the most similar and then the newest first.

        That is the share of words in common, rare ones counting most; with a vector, the mean of
        that and the cosine. With `confirmed`, only episodes that drafters may be shown are found.
        """
        asked = words_of(text)
        wanted = max(LEAST_CANDIDATES, 2 * most)
        episodes = self._best_by_words(asked, confirmed)[:wanted]
        cosines = self._cosines(vector) if vector else None
        if cosines:
            episodes += cosines.nearest(wanted * NEIGHBOURS_PER_CONFIRMED if confirmed else wanted)

        candidates = self._candidates(episodes, confirmed)
        weights = self._weights(set(asked).union(*(candidate.words for candidate in candidates)))
        scored = []
        for episode, request, words in candidates:
            similarity = overlap(asked, words, weights)
            cosine = cosines.of(episode) if cosines else None
            if cosine is not None:
                similarity = (similarity + max(0.0, cosine)) / 2
            scored.append((round(similarity, 4), episode, request))
        best = sorted(scored, reverse=True)[:most]
        return {request: similarity for similarity, _, request in best if similarity > 0}

    def plans_like(self, text: str, most: int) -> dict[str, float]:
        """Requests whose plans were judged, by the share of words in common, and then the newest.

        Rare words count no more than others, since they are the values, which are to differ.
        """
        asked = set(words_of(text))
        sql = "SELECT id, request, words FROM plans ORDER BY id DESC LIMIT ?"
        scored = []
        for episode, request, joined in self.select(sql, PLANS_SEARCHED):
            words = set(joined.split())
            if asked & words:
                scored.append((round(len(asked & words) / len(asked | words), 4), episode, request))
        return {request: share for share, _, request in sorted(scored, reverse=True)[:most]}

    def _best_by_words(self, words: Sequence[str], confirmed: bool) -> list[int]:
        """Episodes that have the rarest of these words, by the weight of those that they have."""
        counts = self._word_counts(words)
        total = self.count
        scores: defaultdict[int, float] = defaultdict(float)
        postings_read = 0
        for word in sorted(counts, key=lambda word: counts[word]):
            weight = rarity(counts[word], total)
            postings = self._newest_with(word, confirmed)
            for (episode,) in postings:
                scores[episode] += weight
            postings_read += max(len(postings), LEAST_COST_OF_A_WORD)
            if postings_read >= POSTINGS_PER_SEARCH:
                break
        return sorted(scores, key=lambda episode: (scores[episode], episode), reverse=True)

    def _newest_with(self, word: str, confirmed: bool) -> list[tuple[int]]:
        match = f'"{CONFIRMED_MARK}{word}"'
        if not confirmed:
            match += f' OR "{word}"'
        sql = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?"
        return self.select(sql, match, POSTINGS_PER_WORD)

    def _candidates(self, episodes: Sequence[int], confirmed: bool) -> list[_Candidate]:
        # CROSS JOIN keeps SQLite from scanning the full-text table.
        sql = """
            SELECT id, request, words FROM episodes CROSS JOIN search ON search.rowid = id
            WHERE id IN (SELECT value FROM json_each(?)) AND confirmed >= ?
        """
        candidates = [
            _Candidate(episode, request, set(_unmarked(words)))
            for episode, request, words in self.select(sql, as_json(episodes), confirmed)
        ]
        if not confirmed:
            return candidates
        overruled = self.overruled(candidate.request for candidate in candidates)
        return [candidate for candidate in candidates if candidate.request not in overruled]

    def _weights(self, words: set[str]) -> dict[str, float]:
        counts = self._word_counts(sorted(words))
        total = self.count
        return {word: rarity(counts.get(word, 0), total) for word in words}

    def _word_counts(self, words: Sequence[str]) -> dict[str, int]:
        """How many episodes have each word. One that none has is left out."""
        sql = (
            "SELECT word, episodes FROM word_counts WHERE word IN (SELECT value FROM json_each(?))"
        )
        return dict(self.select(sql, as_json(words)))

    def _cosines(self, vector: Sequence[float]) -> "Cosines | None":
        from multidraft.memory.vectors import Vectors  # slow to import, and often not needed

        if self._matrix is None:
            self._matrix = Vectors()
        sql = "SELECT seq, id, vector FROM vectors WHERE seq > ? ORDER BY seq"
        lacking = self.select(sql, self._last_seq_in_matrix)
        if lacking:
            self._matrix.add([(episode, data) for _, episode, data in lacking])
            self._last_seq_in_matrix = lacking[-1][0]
        return self._matrix.cosines(vector)


def _words_of_story(story: Story) -> list[str]:
    """The distinct words of its text, and of its answer unless that was called wrong."""
    words = words_of(story.source_text())
    if has_settled_answer(story):
        words += words_of(as_text(settled_answer(story)))
    return list(dict.fromkeys(words))


def _unmarked(marked_words: str) -> list[str]:
    return marked_words.replace(CONFIRMED_MARK, "").split()
