import html
import re

import yaml

from specinference.api.status import Condition
from specinference.api.tuning import Measured, Recommendation, TuningStatus
from specinference.bench.output.report import render_tuning_report
from tests.unit.report import samples
from tests.unit.report.reading import sections, text_of


def patch_of(page):
    return yaml.safe_load(html.unescape(re.search("<pre><code>(.*)</code></pre>", page, re.DOTALL)[1]))


def test_a_finished_tuning_shows_the_winner_the_compiles_saved_and_the_trials():
    page = render_tuning_report("find-best", samples.tuning())
    shown = sections(page)
    assert "Use Qwen/Qwen3-1.7B with a window of 7" in shown["verdict"]
    assert re.search(r"held-out prompts 2\.70.", shown["verdict"])
    assert "Compiles saved 19 3 tried, of a grid of 22" in shown["verdict"]
    assert re.search(r"window of 7 2\.97. 2\.75. 2\.59 to 2\.92 Faster 2\.69.", shown["trials"])
    assert "Failed: No node had room." in shown["trials"]
    assert "TokenizerMismatch" in shown["dropped"]
    assert "None" not in text_of(page)
    speculation = {"method": "DraftModel", "draftModel": "Qwen/Qwen3-1.7B", "numSpeculativeTokens": 7}
    assert patch_of(page) == {"spec": {"speculation": speculation}}


def test_trials_are_drawn_on_the_predictions_unless_they_are_invalid():
    def report(*trials):
        page = render_tuning_report("t", samples.tuning(trials=list(trials)))
        return re.findall("<svg.*?</svg>", page), text_of(page)

    trial = samples.trial("Qwen/Qwen3-1.7B", 7, 2.5, 4)
    invalid = trial.model_copy(update={"measured": Measured(verdict="Invalid", speedup=samples.ratio(7.77))})
    (alone, _), (measured, _), (broken, text) = report(), report(trial), report(invalid)
    assert measured[0] != alone[0] == broken[0]
    assert "7.77" not in text


def test_ngram_is_recommended_with_a_patch_that_removes_the_draft():
    advice = Recommendation(method="Ngram", num_speculative_tokens=4, message="Use it.")
    page = render_tuning_report("t", TuningStatus(phase="Complete", recommendation=advice))
    assert "Use n-gram with a window of 4" in text_of(page)
    assert patch_of(page)["spec"]["speculation"]["draftModel"] is None


def test_keeping_the_baseline_needs_no_patch():
    advice = Recommendation(
        keep_baseline=True, speedup=samples.ratio(0.9), verdict="Slower", message="No gain."
    )
    shown = sections(render_tuning_report("t", TuningStatus(phase="Complete", recommendation=advice)))
    assert list(shown) == ["verdict", "method"]
    assert shown["verdict"] == "Complete Keep the baseline No gain."


def test_a_tuning_without_an_answer_says_why_and_claims_no_saving():
    stalled = Condition(type="Stalled", status="True", reason="Changed", message="The model changed.")
    failed = TuningStatus(phase="Failed", grid_size=22, conditions=[stalled])
    assert (
        sections(render_tuning_report("t", failed))["verdict"]
        == "Failed The tuning failed The model changed."
    )
    assert "has not finished" in sections(render_tuning_report("t", TuningStatus()))["verdict"]
