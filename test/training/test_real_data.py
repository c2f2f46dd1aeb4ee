"""What the docs promise, on real recordings that each model never saw."""

import csv

import numpy as np
import pytest
from bag_files import write_bag
from support import classify, labels

from benchmarks import changes, little_data, speed, trust, untaught
from benchmarks.datasets import evaluate, held_out, model_of, recordings, spliced_routes, whole_routes
from terrain_classifier.files import shipped as shipped_file
from terrain_classifier.gait.evidence import ranked
from terrain_classifier.gait.governor import Governor
from terrain_classifier.gait.model_card import ModelCard
from terrain_classifier.gait.profiles import load_profiles
from terrain_classifier.gait.settings import Thresholds
from terrain_classifier.labels import RESERVED
from terrain_training.dataset.splicing import joined
from terrain_training.recordings import read_recording
from terrain_training.recordings.copies import repeats
from terrain_training.scoring.driving import drive, drive_scores, settled_scores, sureness
from terrain_training.scoring.evaluation import drive_untaught
from terrain_training.scoring.forecast import AdapterSetup

# Of each recording, where every fault must be tried.
FIRST_SECONDS = 10


def check_vote(evaluation, accuracy, macro_f1):
    """Returns the vote's lead over its best member."""
    summary = evaluation.scores
    assert summary.accuracy >= accuracy and summary.macro_f1 >= macro_f1 and not evaluation.optimistic
    for model in evaluation.models:
        assert len(model.voter.members) == 6 and all(0.0399 < weight < 0.6001 for weight in model.weights.values())
    return summary.macro_f1 - max(member.macro_f1 for member in evaluation.member_scores.values())


def test_accuracy_on_wheels(borealtc):
    assert check_vote(borealtc, 0.9, 0.89) > -0.002


def test_accuracy_and_gain_on_four_legs(data):
    check_vote(evaluation := evaluate(data, "dogsurf"), 0.812, 0.786)
    alone, _, mapped = speed.gains(evaluation, speed.adapter_for("dogsurf"))
    assert alone.gain >= 0.25 and alone.too_fast <= 0.04 and mapped.gain >= 0.65 and mapped.too_fast <= 0.15


def test_accuracy_on_people_and_their_rare_surfaces(data):
    evaluation = evaluate(data, "shinwalk")
    check_vote(evaluation, 0.875, 0.855)
    assert evaluation.scores.surfaces["grass"].precision > 0.55
    assert {tuple(model.header["views"]["svm"]) for model in evaluation.models} == {("quantiles", "magnitudes")}


def test_a_robot_with_host_stamps_and_losses_is_hardly_refused(data):
    evaluation = evaluate(data, "lodz")
    check_vote(evaluation, 0.962, 0.962)
    estimates = [estimate for run in trust.driven(whole_routes(evaluation)) for estimate in run.estimates]
    assert np.mean([trust.is_no_data(estimate) for estimate in estimates]) <= 0.045

    floors = untaught.four_floors(evaluation, evaluation.examples, seed=4)
    tried = untaught.tried(model_of(evaluation.examples, floors), evaluation.examples, floors)
    # In this draw, one of the other floors is the twin of a taught one.
    assert np.mean(tried.sure) <= 0.2 and tried.sure_and_right >= 0.9


def test_the_held_out_drives_meet_the_verdicts_limits_and_all_taught_ground_is_surer(borealtc):
    settled, all_taught = map(settled_scores, (borealtc.spliced, [run.otherwise() for run in borealtc.spliced]))
    assert settled.sure_and_right >= 0.71 and settled.sure_and_wrong <= 0.012
    assert max(each.sure_and_wrong for each in settled.surfaces.values()) <= 0.05
    assert all_taught.sure_and_right >= 0.8 and all_taught.sure_and_wrong <= 0.022


def test_no_change_of_ground_is_blamed_on_the_hardware(borealtc):
    assert not any(trust.blames_hardware(estimate) for run in borealtc.spliced for estimate in run.estimates)


@pytest.fixture(scope="module")
def some_clean_drives(borealtc):
    routes = whole_routes(borealtc, 16)[::2]
    return routes, sureness(trust.driven(routes))


@pytest.mark.parametrize("change", changes.ORDINARY)
def test_an_ordinary_robot_is_nearly_as_sure_as_a_clean_one(some_clean_drives, change):
    routes, clean = some_clean_drives
    runs = trust.driven(changes.changed(routes, changes.ORDINARY[change]))
    shares = sureness(runs)
    assert shares.sure_and_right >= 0.9 * clean.sure_and_right and shares.sure_and_wrong <= 0.02
    assert np.mean([trust.blames_hardware(estimate) for run in runs for estimate in run.estimates]) < 0.002


def test_spliced_drives(borealtc):
    smoothed = borealtc.smoothed
    assert smoothed.accuracy >= 0.93 and smoothed.median_delay <= 1.4 and smoothed.flips_per_minute <= 1.8
    assert smoothed.confident_error <= 0.042
    # Confidence allows for untaught ground, so on taught ground it may be modest, but it must not boast.
    assert all(
        claimed <= observed + 0.03
        for count, claimed, observed in zip(*smoothed.reliability, strict=True)
        if count > 200
    )


def test_the_robot_gains_speed_and_is_seldom_too_fast(borealtc):
    alone, all_taught, mapped = speed.gains(borealtc, speed.adapter_for("borealtc"))
    assert alone.gain >= 0.73 and alone.too_fast <= 0.03 and alone.changes_per_minute <= 5.3
    assert all_taught.gain >= 0.8 and mapped.gain >= 0.83 and mapped.too_fast <= 0.06


def test_the_fast_run_on_ice_never_gets_a_limit_above_the_speeds_that_ice_was_trained_at(borealtc):
    model, fast = next(pair for pair in held_out(borealtc) if pair[1].name == "ICE/imu_12.csv")
    firm = next(each for other, each in held_out(borealtc) if other is model and each.label == "flooring")
    snow = next(each for other, each in held_out(borealtc) if other is model and each.label == "snow")
    profiles, top = load_profiles(shipped_file("config/gait_profiles.yaml")), model.speeds["ice"][-1][1]
    run = drive(model, joined([snow, fast, firm, fast]))
    moments = AdapterSetup(profiles).replay(ModelCard.of(model), run.estimates, run.truth)
    assert max(moment.chosen.max_speed for moment in moments) == 1.0
    assert max(moment.max_speed for moment in moments if moment.surface == "ice") <= top < 0.55


def test_after_a_short_stop_on_known_ground_the_gait_is_mostly_back_within_two_seconds(borealtc, random):
    profiles, regained = load_profiles(shipped_file("config/gait_profiles.yaml")), []
    for model, route in whole_routes(borealtc, 14):
        rest = random.normal(0, 0.002, (400, 6)) + [0, 0, 0, *route.samples[:, 3:].mean(axis=0)]
        if len(samples := np.vstack([route.samples[:1200], rest, route.samples[1200:]])) == 1800:
            run = drive(model, route._replace(stamps=np.arange(1800) / 100, samples=samples))
            governor, speeds = Governor(profiles, Thresholds(), ModelCard()), np.zeros(len(run.estimates))
            for row, estimate in enumerate(run.estimates):
                governor.note_command(estimate.stamp, moving=not 12 <= estimate.stamp < 16)
                governor.observe(estimate.stamp, ranked(estimate))
                speeds[row] = governor.profile.max_speed
            stamps = np.array([estimate.stamp for estimate in run.estimates])
            if (before := speeds[stamps < 12][-1]) > profiles.cautious.max_speed:
                regained.append(speeds[stamps > 16].max() >= before)
    assert len(regained) > 30 and np.mean(regained) >= 0.76


@pytest.mark.parametrize("stream", ["bursts", "0.5% lost", "125 Hz", "400 Hz"])
def test_rough_streams_and_other_rates_cost_little(borealtc, stream):
    routes = changes.changed(spliced_routes(borealtc)[:2], changes.STREAMS[stream])
    rough, clean = drive_scores(trust.driven(routes)), drive_scores(borealtc.spliced[:2])
    assert rough.accuracy >= clean.accuracy - 0.01 and rough.reserved_share <= clean.reserved_share + 0.02


def test_clean_drives_are_mostly_sure_and_rarely_sure_and_wrong(borealtc):
    runs = trust.driven(whole_routes(borealtc))
    shares = sureness(runs)
    assert shares.sure_and_right >= 0.7 and shares.sure_and_wrong <= 0.015 and shares.reserved_share <= 0.03
    for surface in borealtc.examples.classes:
        said = [estimate.label for run in runs if run.legs[0].label == surface for estimate in run.estimates]
        assert said.count("stationary") <= (0 if surface == "ice" else 0.01 * len(said))


@pytest.mark.parametrize("fault", changes.DRIVER_FAULTS | changes.LOSSES)
def test_a_drivers_fault_is_rarely_sure_and_wrong(borealtc, fault):
    routes = changes.changed(whole_routes(borealtc, FIRST_SECONDS), (changes.DRIVER_FAULTS | changes.LOSSES)[fault])
    assert sureness(trust.driven(routes)).sure_and_wrong <= 0.025


@pytest.mark.parametrize("fault", changes.WRONG_SET_UPS)
def test_a_wrong_set_up_is_refused(borealtc, fault):
    routes = changes.changed(whole_routes(borealtc, FIRST_SECONDS), changes.WRONG_SET_UPS[fault])
    assert sureness(trust.driven(routes, hop=128)).reserved_share >= 0.99


@pytest.mark.parametrize("disorder", changes.DISORDER)
def test_messages_out_of_order_or_sent_twice_are_as_clean(borealtc, disorder):
    routes = whole_routes(borealtc, FIRST_SECONDS)
    clean, mixed = (
        sureness(trust.driven(each)) for each in (routes, changes.changed(routes, changes.DISORDER[disorder]))
    )
    assert mixed.sure_and_right >= clean.sure_and_right - 0.02


def test_ice_that_was_never_taught_is_rarely_given_a_sure_name(borealtc):
    examples = borealtc.examples
    model = model_of(examples, examples.y != examples.classes.index("ice"))
    shares = sureness(drive_untaught(model, examples, 1)["ice"])
    assert shares.sure_and_wrong <= 0.01 and shares.unknown_share >= 0.02


def test_two_minutes_of_data_give_a_modest_model_that_still_refuses_another_robot(data):
    model, new = little_data.small_model(recordings(data, "borealtc"), drives=1, seconds=25, seed=0)
    shares = sureness(trust.driven([(model, joined([little_data.first(each, FIRST_SECONDS)])) for each in new]))
    assert shares.sure_and_wrong == 0 and shares.reserved_share < 0.75
    assert sureness(little_data.other_robots(data, model)).reserved_share >= 0.99


def test_a_wheel_that_turns_steadily_on_ice_is_hardly_taken_for_a_copy(data):
    pieces = [
        each.part(start, start + 1000, each.name, each.label)
        for each in recordings(data, "borealtc")
        for start in range(0, len(each.stamps) - 999, 1000)
    ]
    assert len(pieces) > 400 and len(repeats(pieces)) <= 1


def test_at_100_hz_a_resting_xsens_is_stationary_and_a_dog_is_no_husky(data, shipped):
    resting = read_recording(data / "wild/xsens_at_rest_bursts.bag")
    assert set(labels(classify(shipped, resting.samples)[3:])) == {"stationary"}
    for recording in recordings(data, "dogsurf"):
        assert set(labels(classify(shipped, recording.samples))) <= set(RESERVED)


@pytest.mark.parametrize(
    ("name", "options", "status", "words"),
    [
        ("xsens_two_topics.bag", [], 1, "/my_odometry2imu/imu_data, /xsens/imu_data with --topic"),
        ("xsens_two_topics.bag", ["--topic", "/xsens/imu_data"], 0, "another robot"),
        ("xsens_two_topics.bag", ["--topic", "/my_odometry2imu/imu_data"], 0, "frozen"),
        ("xsens_at_rest_bursts.bag", [], 0, "Hz and the model at 100 Hz"),
        ("um7_sqlite3", [], 0, "runs at 19.5"),
        ("empty_sqlite3", [], 1, "no messages"),
        ("zero_stamps_mcap", [], 0, "stamps are all zero"),
        ("rostopic_echo.csv", [], 0, "Hz and the model at 100 Hz"),
        ("mt_manager.txt", [], 0, "runs at 50 Hz"),
        ("mt_manager_no_gyro.txt", [], 1, "no column for gyro x"),
        ("failed_capture.csv", [], 1, "capture failed"),
    ],
)
def test_wild_files_give_no_surface_and_their_real_cause(terrain, data, name, options, status, words):
    actual, out, err = terrain("classify", data / "wild" / name, *options)
    assert actual == status and words in err
    assert {row["label"] for row in csv.DictReader(out.splitlines())} <= set(RESERVED)


def test_every_format_gives_the_same_estimates(terrain, data, tmp_path):
    samples = read_recording(table := data / "borealtc/ASPHALT/imu_06.csv").samples
    bags = [
        write_bag(tmp_path / name, samples, storage=name.partition(".")[0]) for name in ("sqlite3", "mcap", "ros1.bag")
    ]
    outputs = {terrain("classify", path)[1] for path in (table, *bags)}
    assert len(outputs) == 1 and outputs.pop().count(",asphalt,0.") > 50
