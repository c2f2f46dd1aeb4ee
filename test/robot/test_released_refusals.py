"""Each kind of refusal, against what the release said."""

import golden
import pytest
import refusals

MODEL = golden.FORMATS / "format2_borealtc.npz"
RECORDED = refusals.recorded(MODEL)


@pytest.fixture(scope="module")
def answers():
    return refusals.answers(MODEL)


@pytest.mark.parametrize("drive", RECORDED)
def test_a_refusal_comes_when_and_why_it_did(answers, drive):
    assert [said for said, _ in answers[drive]] == [said for said, _ in RECORDED[drive]]
