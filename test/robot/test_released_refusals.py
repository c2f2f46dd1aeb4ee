"""Each kind of refusal, against what the release said."""

from collections import Counter

import golden
import pytest
import refusals

from terrain_classifier.reasons import Reason

MODEL = golden.FORMATS / "format2_borealtc.npz"
RECORDED = refusals.recorded(MODEL)


@pytest.fixture(scope="module")
def answers():
    return refusals.answers(MODEL)


def refusals_and_labels(answers):
    return [Reason[said].label if said.isupper() else said for said, _ in answers]


@pytest.mark.parametrize("drive", RECORDED)
def test_a_refusal_comes_when_it_did(answers, drive):
    assert refusals_and_labels(answers[drive]) == refusals_and_labels(RECORDED[drive])


@pytest.mark.parametrize("drive", RECORDED)
def test_a_refusal_has_the_cause_that_it_had_once_that_has_lasted(answers, drive):
    def causes(rows):
        return Counter(said for said, _ in rows if said.isupper() and said not in ("FILLING", "UNFAMILIAR"))

    before, now = causes(RECORDED[drive]), causes(answers[drive])
    assert set(now) <= set(before)
    if before.total() > 30:
        cause, count = before.most_common(1)[0]
        assert now[cause] >= 0.7 * count


def test_from_format_3_on_every_cause_and_confidence_is_as_released():
    now, before = (source(golden.FORMATS / "format3_borealtc.npz") for source in (refusals.answers, refusals.recorded))
    for drive, rows in before.items():
        assert now[drive] == [(said, pytest.approx(confidence, abs=2e-3)) for said, confidence in rows], drive
