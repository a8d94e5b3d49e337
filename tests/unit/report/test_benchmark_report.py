import html
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specinference.api.fidelity import Fidelity
from specinference.api.results import (
    ArmFigures,
    BenchmarkResult,
    Distribution,
    Histogram,
    Histograms,
    Ratio,
    Scenario,
    WorstPair,
)
from specinference.api.workloads import Verdict
from specinference.bench.output.report import render_report
from specinference.bench.output.report.page import UNKNOWN, number, percent
from specinference.bench.output.report.scale import RatioScale
from tests.unit.report import samples
from tests.unit.report.reading import sections, text_of


@pytest.fixture(scope="module")
def mixed():
    return sections(render_report(samples.mixed_result(), {("reports", 14): "Fill in the form. " * 50}))


def test_the_verdict_comes_first_and_the_method_last(mixed):
    assert (
        " ".join(mixed) == "verdict routing speedups effects latency concurrency cost prompts checks method"
    )
    assert "Send reports to qwen3-speculative" in mixed["verdict"]
    assert re.search(r"1\.31. 95% interval: 1\.24 to 1\.39", mixed["verdict"])


def test_a_mixed_verdict_names_the_field_for_each_workload(mixed):
    assert "reports A SpeculativeInference with traffic.variant: Speculative chat" in mixed["routing"]


def test_each_scenario_has_its_interval_and_its_verdict(mixed):
    assert re.search(r"chat 16 requests at once 0\.80. 0\.75 to 0\.85 Slower", mixed["speedups"])


def test_latencies_are_those_of_the_highest_load(mixed):
    assert re.search(r"Baseline 30\.0 . . . Speculative 19\.4 ", mixed["latency"])
    assert "4 requests" not in mixed["latency"]


@pytest.mark.parametrize(
    ("count", "shown"),
    [(49, "10.0 - - -"), (50, "10.0 20.0 - -"), (499, "10.0 20.0 30.0 -"), (500, "10.0 20.0 30.0 40.0")],
)
def test_no_percentile_is_shown_that_its_sample_cannot_support(count, shown):
    arm = ArmFigures(requests=999, itl_ms=Distribution(mean=1, p50=10, p90=20, p95=30, p99=40, count=count))

    page = sections(render_report(samples.result(scenarios=[samples.scenario(baseline=arm)])))

    assert f"Baseline {shown} Speculative" in page["latency"].replace(UNKNOWN, "-")


def test_the_report_says_what_was_measured_and_what_fidelity_could_not_see():
    check = {"name": "Scoring", "verdict": "Unknown", "reason": "it gives no log-probabilities"}
    fidelity = Fidelity(verdict="Unknown", reason="other weights could have gone unseen", checks=[check])
    pair = WorstPair(position=7, block=None, request=1, why="they part at character 3")
    subject = samples.subject(target="Qwen/Qwen3-32B@9216db5", image="vllm:v0.32.0", shared_hash="0123456789")
    scenarios = [samples.scenario(fidelity=fidelity, worst_pairs=[pair])]

    page = sections(
        render_report(
            samples.result(fidelity=fidelity, missable_share=0.03, subject=subject, scenarios=scenarios)
        )
    )

    assert "Fidelity: unknown. Other weights could have gone unseen." in page["verdict"]
    assert "could miss a fault in 3% of requests" in page["verdict"]
    assert "Scoring Unknown It gives no log-probabilities." in page["fidelity"]
    assert "Prompt 7, in the probe at temperature 0: they part at character 3." in page["pairs"]
    assert "Target Qwen/Qwen3-32B@9216db5 Image vllm:v0.32.0 sharedHash 0123456789" in page["method"]


def test_a_saving_within_the_noise_says_so(mixed):
    assert re.search(r"reports 4 requests at once 37\.50 16\.97 .55% reports", mixed["cost"])
    assert re.search(r"chat 4 requests at once 37\.50 36\.06 .4% within the noise", mixed["cost"])


def test_a_prompt_is_quoted_in_short_where_its_text_is_known_and_numbered_otherwise(mixed):
    assert mixed["prompts"].count("Fill in the form.") == 11
    assert mixed["prompts"].count("Prompt 14:") == 2


def test_the_checks_show_discarded_blocks_and_how_well_the_draft_guessed(mixed):
    assert "chat 16 requests at once 40 5 1 discarded 40 / 40 0 / 0 0 / 0" in mixed["checks"]
    assert "chat 16 requests at once Yes 3.10 35% 95% the rest agree for 311 characters" in mixed["checks"]


def test_an_invalid_run_shows_its_reason_and_no_gain():
    broken = samples.scenario(speedup=7.77, verdict="Invalid", reason="12 of 40 requests failed")
    page = render_report(samples.result(verdict="Invalid", speedup=samples.ratio(7.77), scenarios=[broken]))
    assert list(sections(page)) == ["verdict", "speedups", "checks", "method"]
    assert "12 of 40 requests failed." in sections(page)["speedups"]
    assert "7.77" not in page


def test_a_reason_is_shown_as_a_sentence():
    slow = samples.scenario(verdict="Slower", reason="tokens come late")
    shown = sections(render_report(samples.result(reason="for chat: tokens come late", scenarios=[slow])))
    assert "For chat: tokens come late." in shown["verdict"]
    assert "Tokens come late." in shown["speedups"]


@pytest.mark.parametrize("verdict", Verdict)
def test_what_is_unknown_is_a_dash(verdict):
    bare = Scenario(workload="a", concurrency=1, verdict=verdict, reason="", finished=False)
    half = bare.model_copy(update={"speedup": samples.ratio(2), "baseline": samples.arm(30, 100, 1)})
    for scenarios in ([], [bare, half]):
        text = text_of(render_report(samples.result(verdict=verdict, speedup=None, scenarios=scenarios)))
        assert not re.search(r"\b(None|nan|0\.00)\b", text)
        assert ("\N{EN DASH}" if scenarios else "before anything was measured") in text


def test_an_interrupted_run_says_so():
    assert "stopped early" in render_report(samples.result(interrupted=True, scenarios=[]))


def test_a_password_or_a_key_in_an_address_is_left_out():
    subject = samples.subject(baseline_url="https://me:se@cret@a.test/v1?key=secret", model="m\udcff")
    page = render_report(samples.result(subject=subject, scenarios=[])).encode().decode()
    assert "<code>https://a.test/v1</code>" in page
    assert "cret" not in page


def test_the_same_result_gives_the_same_file_also_with_no_home_to_write_to():
    result = samples.result()
    script = (
        "import sys; from specinference.api.results import BenchmarkResult as R;"
        "from specinference.bench.output.report import render_report as render;"
        "assert 'matplotlib' not in sys.modules;"
        "sys.stdout.buffer.write(render(R.model_validate_json(sys.stdin.read())).encode())"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "MPL"))}
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=result.model_dump_json(),
        env=env | {"HOME": os.devnull},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.stderr == ""
    assert done.stdout == render_report(BenchmarkResult.model_validate_json(result.model_dump_json()))


sizes = st.sampled_from([0, 1e-9, 0.5, 1, 1.0001, 30, 1e22])


@settings(max_examples=25)
@given(st.lists(sizes, min_size=5, max_size=5), st.lists(st.integers(0, 3), max_size=3))
@pytest.mark.filterwarnings("error")
def test_degenerate_figures_still_give_a_page_with_no_broken_number(sizes, counts):
    histogram = Histogram(low_ms=sizes[3], high_ms=sizes[4], baseline=counts, speculative=counts)
    changes = {
        "speculative": ArmFigures(cost_per_million_tokens=sizes[0]),
        "histograms": Histograms(itl=histogram),
    }
    ratio = Ratio(value=sizes[0], low=sizes[1], high=sizes[2])
    scenarios = [
        samples.scenario("a", load, **changes).model_copy(update={"speedup": ratio}) for load in (1, 4)
    ]
    page = html.unescape(render_report(samples.result(scenarios=scenarios)))
    assert not re.search(r"\b(nan|inf|None)\b", page)


@given(st.lists(st.floats(0, 1e30), max_size=4))
def test_the_ratio_axis_always_holds_one_and_every_value(values):
    scale = RatioScale.around(values)
    assert 1 in scale.ticks
    assert all(0 <= scale.at(value) <= 100 for value in values)


def test_rounding_never_turns_some_into_all_or_none():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert [number(value) for value in (0.0004, 9.996, 99.96, 12345.6)] == ["0.0004", "10.0", "100", "12,346"]
