"""Episodic Memory: which past requests are found, by words and by embeddings."""

import time
from contextlib import closing

import pytest

from multidraft import InputError
from multidraft.app import memory, upkeep
from multidraft.episodic.embedder import SECONDS_AFTER_AN_OUTAGE
from multidraft.memory.vectors import Vectors, packed
from multidraft.memory.words import words_of
from tests.command_line import run, run_json
from tests.fake_ollama import Reply
from tests.memories import Job


@pytest.fixture
def job(world):
    with closing(Job(world, "[[episodic]]")) as started:
        yield started


@pytest.fixture
def embedding_job(world, ollama):
    ollama.models["embedder:latest"] = ["embedding"]
    ollama.embed = lambda text: [1.0, 0.1] if "car" in text or "auto" in text else [0.0, 1.0]
    with closing(Job(world, '[[episodic]]\nembeddings = "embedder"')) as started:
        yield started


def taught(job, text):
    """The texts and answers that a drafter of this text is shown."""
    episodes = job.client(text).episodes(None, None, None)
    return [(episode.text, episode.answer) for episode in episodes]


def embedded_requests(world):
    return {row.request for row in world.rows("episodic.", "embedded")}


# What is taught


def test_agreement_confirms_nothing(job):
    job.answered("red apple pie", outcome="agreed")
    assert taught(job, "red apple pie") == []


def test_a_proof_confirms(job):
    job.answered("red apple pie", "sweet", outcome="verified")
    assert taught(job, "red apple tart") == [("red apple pie", "sweet")]


def test_a_like_episode_is_taught_with_its_correction_and_goes_on_record(job):
    pie = job.confirmed("red apple pie", "sweet")
    job.confirmed("blue whale song", "long")
    client = job.client("a red apple tart?")
    [episode] = client.episodes(None, None, None)
    assert (episode.answer, episode.corrected) == ("sweet", True)
    assert [recall.items for recall in client.recalled] == [(pie,)]


def test_an_episode_marked_wrong_is_not_taught(job):
    job.mark_wrong(job.confirmed("red apple juice", "wet"))
    assert taught(job, "red apple juice") == []


def test_a_confirmed_turn_is_not_taught_and_is_marked_private(job):
    job.confirmed("what is my name?", "Alice", conversation="alice")
    assert taught(job, "what is my name?") == []
    assert "private" in run("recall", "Alice").stdout


def test_a_forgotten_request_is_found_by_nobody(job):
    pie = job.confirmed("red apple pie", "sweet")
    job.tick()
    assert "stays in the log" in run("forget", pie).stderr
    assert taught(job, "red apple pie") == []
    assert job.recall("red apple pie") == []


def test_marking_the_same_text_wrong_later_withdraws_what_was_confirmed(job):
    job.confirmed("Café Müller?", "kiwi")
    job.mark_wrong(job.answered("café  müller?", "kiwi"))
    assert taught(job, "Café Müller?") == []
    assert [episode.confirmed for episode in job.recall("cafe muller")] == [False, False]


def test_the_latest_ruling_on_a_text_counts(job):
    first = job.confirmed("Café Müller?", "kiwi")
    job.confirmed("Café Müller?", "lime")
    job.correct(first, "plum")
    assert [episode.answer for episode in job.recall("cafe", confirmed=True)] == ["plum"]


@pytest.mark.parametrize(
    ("terms", "untrusted"),
    [({}, False), ({"name": "note.txt"}, True), ({"batch": True}, True), ({"via": "mcp"}, True)],
)
def test_an_episode_is_as_untrusted_as_its_input_was(job, terms, untrusted):
    job.confirmed("the same words", 2, **terms)
    client = job.client("the same words")
    client.episodes(None, None, None)
    assert [recall.untrusted for recall in client.recalled] == [untrusted]


# Searching by words


def test_a_user_finds_unconfirmed_episodes_too(job):
    job.confirmed("red apple pie", "sweet")
    tart = job.answered("red apple tart")
    [found] = run_json("recall", "tart", "-n", "9")
    assert (found["request"], found["confirmed"]) == (tart, False)


def test_a_rare_word_counts_most_and_then_the_newest(job):
    for text in ("rare one", "usual two", "usual three"):
        job.answered(text)
    found = [episode.text for episode in job.recall("usual rare")]
    assert found == ["rare one", "usual three", "usual two"]


def test_asking_for_no_episodes_is_refused(job):
    with pytest.raises(InputError, match="1 or more"):
        memory.recall(job.store, job.topology, "cafe", -1, False)


def test_words_have_no_case_accents_or_repeats():
    assert words_of("Café, café au_lait 漢字") == ["cafe", "au", "lait", "漢", "字"]


# Searching by embeddings


def test_embeddings_find_what_shares_no_word(embedding_job):
    embedding_job.confirmed("my car", "known")
    embedding_job.confirmed("an egg", "known")
    embedding_job.tick(2)
    assert taught(embedding_job, "automobile?") == [("my car", "known")]


def test_a_vector_that_another_process_took_in_first_is_searched_too(embedding_job):
    embedding_job.confirmed("an egg", "known")
    embedding_job.tick()
    assert taught(embedding_job, "automobile?") == []  # the faculty has now loaded its matrix
    embedding_job.confirmed("my car", "known")
    embedding_job.tick()
    embedding_job.recall("anything")  # a user's command brings the shared tables up to date
    assert taught(embedding_job, "automobile?") == [("my car", "known")]


def test_a_rebuild_needs_no_model(world, embedding_job, ollama):
    embedding_job.confirmed("my car", "known")
    embedding_job.tick()
    for file in (world.home.path / "memory").iterdir():
        file.unlink()
    ollama.embedded.clear()
    assert [episode.text for episode in embedding_job.recall("auto")] == ["my car"]
    assert ollama.embedded == ["auto"]


def test_without_the_model_the_search_goes_by_words_and_says_so(embedding_job, ollama):
    embedding_job.confirmed("my car", "known")
    ollama.stop()
    client = embedding_job.client("my car?")
    assert [episode.text for episode in client.episodes(None, None, None)] == ["my car"]
    assert client.recalled[0].note.startswith("episodic_1 searched by words alone: ")


def test_embedding_pauses_after_an_outage(world, embedding_job, ollama):
    request = embedding_job.answered("my car")
    ollama.stop()
    embedding_job.tick(now=0)
    ollama.start()
    embedding_job.tick(now=1)
    assert embedded_requests(world) == set()
    embedding_job.tick(now=SECONDS_AFTER_AN_OUTAGE)
    assert embedded_requests(world) == {request}


def test_a_text_that_the_model_refuses_does_not_hold_up_the_others(world, embedding_job, ollama):
    def embed(text):
        if "poison" in text:
            return Reply(status=500, error="unsupported value: NaN")
        if len(text) > 600:
            return Reply(status=400, error="the input length exceeds the context length")
        return [1.0, 0.0]

    ollama.embed = embed
    short, long, _ = [embedding_job.answered(text) for text in ("short", "漢" * 3000, "poison")]
    embedding_job.tick(4)
    assert embedded_requests(world) == {short, long}
    assert [len(text) for text in ollama.embedded] == [6, 2000, 1000, 500, 5]


def test_a_text_is_embedded_once_as_a_query_and_as_an_episode(world, embedding_job, ollama):
    taught(embedding_job, "my car")
    request = embedding_job.answered("my car")
    embedding_job.tick()
    assert embedded_requests(world) == {request}
    assert ollama.embedded == ["my car"]


def test_no_embedded_text_outlives_a_prune(world, embedding_job):
    taught(embedding_job, "secret query")
    embedding_job.answered("secret episode")
    embedding_job.tick()
    embedding_job.recall("secret search")
    assert len(world.rows("call.", "call")) == 3
    upkeep.prune(embedding_job.log, before=time.time() + 60)
    assert "secret" not in str(world.rows(""))


def test_the_matrix_grows_and_passes_over_a_vector_of_another_width():
    vectors = Vectors()
    for episode, vector in enumerate([[1, 0], [0, 1], [1, 0, 0], [-1, 0]]):
        vectors.add([(episode, packed(vector))])
    cosines = vectors.cosines([2, 0])
    assert [cosines.of(episode) for episode in range(4)] == [1, 0, None, -1]
    assert cosines.nearest(1) == [0]
    assert vectors.cosines([1, 0, 0]) is None
