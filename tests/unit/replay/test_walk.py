from hypothesis import given
from hypothesis import strategies as st

from specinference.api.profiles import Profile
from specinference.replay.walk import Transcript, count_steps, ngram_runs, runs_of_matches, tokens_per_step

TOKENS = st.lists(st.integers(0, 2), min_size=1, max_size=40)


def speculate(prompt, reply, propose):
    """Counts steps the slow way, as an engine takes them."""
    written, steps = reply[:1], 0
    while len(written) < len(reply):
        for guess in propose(prompt + written):
            if reply[len(written) : len(written) + 1] != [guess]:
                break
            written = [*written, guess]
        written, steps = reply[: len(written) + 1], steps + 1
    return steps


@given(TOKENS, TOKENS, st.integers(1, 8))
def test_one_pass_gives_the_steps_of_a_draft_that_really_speculates(prompt, reply, guesses):
    def top_token(context):
        return sum(context[-2:]) % 3

    def propose(context):
        for _ in range(guesses):
            context = [*context, top_token(context)]
            yield context[-1]

    matches = [top_token(prompt + reply[:index]) == token for index, token in enumerate(reply)]

    assert count_steps(runs_of_matches(matches), guesses) == speculate(prompt, reply, propose)


@given(TOKENS, TOKENS, st.integers(1, 8), st.sampled_from([(1, 1), (1, 3), (2, 4), (4, 4)]))
def test_ngram_runs_give_the_steps_of_a_plain_search(prompt, reply, guesses, lengths):
    def propose(context):
        for size in range(lengths[1], lengths[0] - 1, -1):
            for start in range(len(context) - size):
                if context[start : start + size] == context[-size:]:
                    return context[start + size :][:guesses]
        return []

    runs = ngram_runs(Transcript(prompt, reply), lengths)

    assert count_steps(runs, guesses) == speculate(prompt, reply, propose)


def test_a_perfect_draft_emits_the_window_on_the_neuron_fork_and_one_more_upstream():
    guesses = [profile.guesses(4) for profile in (Profile.NEURON_FORK, Profile.UPSTREAM)]

    assert tokens_per_step([runs_of_matches([True] * 21)], guesses) == [4, 5]


def test_long_replies_count_for_more_than_short_ones():
    replies = [runs_of_matches([True] * 9), runs_of_matches([False] * 3), [], [1]]

    assert tokens_per_step(replies, [3]) == [(8 + 2) / (2 + 2)]


def test_a_later_engine_guesses_from_the_last_match_and_not_the_first():
    transcript = Transcript(prompt=[1, 2, 7, 1, 2, 8, 9, 1, 2], reply=[8, 9, 1])

    assert ngram_runs(transcript, (2, 2))[0] == 0
    assert ngram_runs(transcript, (2, 2), "last")[0] == 3
