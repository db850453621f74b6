"""A quick version of the operating characteristics, and the example that motivates them."""

from pathlib import Path

import pytest
from scipy.stats import binom

from ppcheck.pipeline import execute, prepare
from tests.evidence.operating_characteristics import SUMMARIES, WRONG, of_size, rates


@pytest.mark.parametrize("kind", SUMMARIES)
def test_a_correct_model_raises_about_one_false_alarm_in_twenty(kind):
    studies = 200
    _, fails, strong, outside = rates(of_size(kind, 10), studies, seed=1, pool=3000)["stratified"]
    fewest, most = binom.interval(0.995, studies, 0.05)
    assert fewest <= round(fails * studies) <= most
    assert fewest <= round(strong * studies) <= most
    assert outside > 0.3


def test_strata_find_opposing_errors_that_the_pooled_check_misses():
    design = next(design for error, design in WRONG.items() if error.startswith("opposing"))
    found = rates(design, 20, seed=1, names=("stratified", "pooled"), pool=1500)
    assert found["stratified"][2] > 0.7
    assert found["pooled"][2] < 0.4


def test_the_opposing_errors_example_gives_that_finding_first():
    first = execute(prepare(Path(__file__).parents[2] / "specs" / "opposing_errors.yaml")).results.findings[0]
    assert (first.kind, first.direction, first.strong) == ("opposing", "below versus above", True)
