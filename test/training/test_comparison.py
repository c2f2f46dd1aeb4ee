"""Old against new."""

from judged import SURFACES, UNSURE, evaluation_of, flawless, said, stand_in

from terrain_training.report.summary import as_text, comparison_sections
from terrain_training.scoring.assessment import Assessment
from terrain_training.scoring.comparison import compare


def sure_for(surface, *shares):
    return {surface: [said((surface, share), (UNSURE, 1 - share)) for share in shares]}


def compared(old, new):
    return compare(Assessment(old, name="old.npz"), Assessment(new, name="new.npz"))


def in_words(old, new):
    return as_text(comparison_sections(compared(old, new), brief=True))


def test_a_loss_on_every_drive_is_beyond_chance_and_one_on_a_single_drive_is_not():
    before = flawless() | sure_for("road", 0.5, 0.5)
    after = sure_for("grass", 1, 1, 0) | sure_for("ice", 0, 0.02, 0.04) | sure_for("road", 1, 1)
    old, new = evaluation_of(stand_in(), before), evaluation_of(stand_in(), after)
    changed = [each for each in compared(old, new).changes if each.worse or each.better]
    assert [(each.surface, each.worse, each.beyond_chance) for each in changed] == [
        ("ice", True, True),
        ("grass", True, False),
        ("road", False, None),
    ]
    worse = in_words(old, new).partition("\n\n")[0]
    assert worse.startswith("What got worse from old.npz to new.npz?")
    assert "ice: sure and right 100% to 2%, on 3 of 3 drives" in worse and "grass" not in worse
    assert "100% to 67% " in in_words(old, new)


def test_a_model_is_no_worse_than_itself():
    same = evaluation_of(stand_in(), flawless())
    assert in_words(same, same).startswith(
        "What got worse from old.npz to new.npz? Nothing that is more than chance.\n\nWhat got better? Nothing"
    )


def test_a_file_that_says_unsafe_is_a_loss_however_well_it_tests():
    old, new = (
        evaluation_of(stand_in(), flawless()),
        evaluation_of(stand_in(verdict="unsafe", mistakes=None), flawless()),
    )
    assert "raises no limit" in in_words(old, new).splitlines()[1]


def test_ground_that_one_model_lacks_is_compared_too():
    lacks = evaluation_of(stand_in(), flawless() | {"sand": [said(("road", 1))] * 3})
    knows = evaluation_of(stand_in((*SURFACES, "sand")), flawless(3, (*SURFACES, "sand")))
    assert compared(knows, lacks).changes[0] == ("sand", "sure_and_wrong", 0, 1, True, False, 3, 3, True)
    assert "Only old.npz knows sand" in in_words(knows, lacks) and "Only new.npz knows sand" in in_words(lacks, knows)


def test_drives_that_either_model_saw_are_left_out_while_there_are_others():
    old = evaluation_of(stand_in(), flawless() | sure_for("grass", 0, 1, 1))
    fair = compared(old, evaluation_of(stand_in(), flawless(), seen=[0]))
    assert (fair.left_out, fair.optimistic) == (1, False) and not any(each.better for each in fair.changes)
    assert "What got better? (optimistic)" in in_words(old, evaluation_of(stand_in(), flawless(), seen=range(9)))
