"""The verdict and its reasons, in words."""

from itertools import groupby

from ..scoring.findings import Findings
from ..scoring.verdict import (
    LEAST_DRIVES,
    LEAST_MINUTES,
    UNSAFE,
    Flaw,
    Objection,
    Ruling,
)
from .answers import ANSWERS, DEPLOY
from .table import percent
from .words import Section, listed, marked

_FAULTS = {Flaw.TOO_LOOSE: "The gait is too loose", Flaw.SURE_AND_WRONG: "It is sure and wrong"}
_SENTENCES = {
    Flaw.FOOLED: "It was never taught {surfaces}, and is often sure that this is a surface it knows.",
    Flaw.NOT_CLEARED: (
        f"Training found it unsafe. To clear it takes {LEAST_DRIVES} new drives, and {60 * LEAST_MINUTES:g} s, "
        "of every surface. This test has less of {surfaces}."
    ),
    Flaw.OPTIMISTIC: "The scores are optimistic: {optimistic}. New drives will score lower.",
    Flaw.NO_KNOWN_SURFACE: "No recording is of a surface that the model knows ({surfaces}).",
    Flaw.TOO_SHORT: "The recordings are too short to replay as drives, so only single windows were scored.",
    Flaw.BOLDER: (
        "With a drive held out, too few of {surfaces} were left for a model to be sure there. "
        "The model of all the drives can be, and how often it is then wrong is not measured."
    ),
    Flaw.ALL_MODEST: "It is never sure: so few surfaces and drives cannot show what other ground is like.",
    Flaw.SELDOM_SURE: "It is sure and right only {share:.0%} of the time, and the robot speeds up only then.",
    Flaw.NEVER_SURE: "It is never or hardly ever sure of {surfaces}, so the robot gains little there.",
    Flaw.SMALL_TEST: f"A test needs {LEAST_DRIVES} drives of a surface or more. This one has fewer of {{surfaces}}.",
    Flaw.UNTESTED: "It was not tested on {surfaces}.",
    Flaw.FEW_DRIVES: "The scores of {surfaces} rest on very few drives.",
    Flaw.SPEED_HOLES: "It was not trained at every speed on {surfaces}.",
    Flaw.FOOLED_WHEN_LEFT_OUT: "Keep it on taught ground: a quick trial without {surfaces} was often sure there.",
    Flaw.UNTAUGHT_NOT_TRIED: "It was never tried on untaught ground. If there is none, say --all-ground-taught.",
}


def verdict_section(findings: Findings, ruling: Ruling) -> Section:
    lines = reasons(findings, ruling)
    if not findings.trained_here and findings.model.verdict == UNSAFE != ruling.verdict:
        lines.append("Its file still says unsafe: train again with these drives added, or set allow_unsafe_model.")
    return Section(f"{DEPLOY} {ANSWERS[ruling.verdict]}", lines, style=f"verdict {ruling.verdict}")


def reasons(findings: Findings, ruling: Ruling) -> list[str]:
    lines = [_sentence(findings, list(alike)) for _, alike in groupby(ruling.objections, key=lambda each: each.flaw)]
    return lines or ["On drives that it never saw, it was mostly sure, and seldom misled the robot."]


def _sentence(findings: Findings, alike: list[Objection]) -> str:
    flaw, surfaces, share, limit = alike[0]
    if flaw not in _FAULTS:
        optimistic = findings.evaluation.optimistic
        return _SENTENCES[flaw].format(surfaces=listed(surfaces), share=share, optimistic=optimistic)
    places = [f"{percent(share)} of the time" + (f" on {surfaces[0]}" if surfaces else "")]
    places += [f"{percent(each.share)} on {each.surfaces[0]}" for each in alike[1:]]
    sentence = f"{marked(findings, f'{_FAULTS[flaw]} {listed(places)}')}. The limit is {100 * limit:g}%."
    if flaw is Flaw.SURE_AND_WRONG and findings.profiles:
        sentence += " These profiles forgive that, but the file may meet others."
    return sentence
