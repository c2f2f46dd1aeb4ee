"""Fits each part of the robot's certainty/: the gate, the smoothing's calibration, the novelty and the sensor check."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn.covariance import ledoit_wolf

from terrain_classifier.certainty.novelty import Familiarity
from terrain_classifier.certainty.sensor import (
    DOUBTFUL_DEVIATION,
    SENSOR_TRAITS,
    SYMPTOM_REASONS,
    SYMPTOM_SUBJECTS,
    Drift,
    split_departures,
)
from terrain_classifier.certainty.smoothing import DEFAULT_SMOOTHING, MOST_CONFIDENT, Calibration, ForwardFilter
from terrain_classifier.features.spectral import BINS, SIGNATURE, SPECTRAL
from terrain_classifier.imu import ACCELERATION, CHANNELS, GYRO, MOUNTING_TOLERANCE, angle_between
from terrain_classifier.numerics import SURE
from terrain_classifier.reasons import Reason

from ..dataset.splicing import PIECE_SECONDS, alternating
from .sampling import HeldOut, evenly, group_means, pieces
from .views import leading_directions

# Consecutive training windows that stand for one running mean.
PIECE_WINDOWS = 6
# A load changes the acceleration's vibration by a factor that training never showed. This is the standard deviation
# that is allowed for in its logarithm. On BorealTC, factors of 0.6 to 1.6 cost the vote about a point.
LOAD_SPREAD = 0.2


def whitener(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def with_loads(covariance: np.ndarray, response: np.ndarray) -> np.ndarray:
    """`response` is the change in each feature for a step of 1 in that logarithm."""
    return covariance + LOAD_SPREAD**2 * np.outer(response, response)


# The gate refuses this share of good windows, and looks for a turned IMU in this share.
REFUSED_SHARE, UNUSUAL_SHARE = 0.0125, 0.4
# Confidence falls once the mean distance has gone this share of the way from the second threshold to the first.
# On BorealTC, it does so in 2% of good windows.
DOUBTFUL_SHARE = 0.6
TILT_MARGIN = 10.0


def fit_signature(spectral: np.ndarray) -> dict[str, np.ndarray]:
    signatures = spectral[:, :SIGNATURE].astype(float)
    response = SPECTRAL.response_to_load(spectral)[:SIGNATURE]
    covariance = with_loads(ledoit_wolf(signatures)[0] + 1e-6 * np.eye(SIGNATURE), response)
    return {
        "mean": signatures.mean(axis=0).astype(np.float32),
        "whitener": np.triu(whitener(covariance)).astype(np.float32),
    }


def gate_limits(distances: np.ndarray, gravities: np.ndarray) -> dict[str, np.ndarray]:
    """From held-out windows."""
    gravity = gravities.mean(axis=0)
    tilt = np.quantile(angle_between(gravities, gravity), 0.999)
    cut, usual = np.quantile(distances, [1 - REFUSED_SHARE, 1 - UNUSUAL_SHARE])
    return {
        "cut": cut,
        "usual": usual,
        "doubtful": usual + DOUBTFUL_SHARE * (cut - usual),
        "gravity": gravity,
        "max_tilt": np.clip(tilt + TILT_MARGIN, MOUNTING_TOLERANCE, 180),
    }


# The independent votes that one window's length of driving is worth. More follows a change sooner, and flips more.
VOTES_PER_WINDOW = 3.0
# Confidence is calibrated at these smoothing times, in seconds, and interpolated between them.
CALIBRATED_SMOOTHINGS = (0.0, 1.0, DEFAULT_SMOOTHING, 20.0)
MAX_SPLICED_PIECES = 120
FIRST_GUESS = np.array([0.3, 0.3, 0.0])
# Tuned on parts of the drives that it was fitted on, a surface's labels on new drives are right this often at best.
MODEST_CEILING = 0.78


def beliefs(held_out: HeldOut, positions: np.ndarray, smoothing: float = DEFAULT_SMOOTHING) -> Iterator[ForwardFilter]:
    """The robot's belief after each window of one drive."""
    votes = held_out.votes
    belief = ForwardFilter(votes.shape[1], smoothing, held_out.cutter.hop_seconds, _seconds_per_vote(held_out))
    for vote in votes[positions]:
        belief.update(vote)
        yield belief


def calibration(held_out: HeldOut, unsplittable: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """Splices the windows into one drive, so that the changes of surface are paid for.

    `unsplittable` is a mask of the classes whose inner folds were not whole drives.
    """
    length = max(1, round(PIECE_SECONDS / held_out.cutter.hop_seconds))
    pieces = [run[start : start + length] for run in held_out.runs for start in range(0, len(run), length)]
    pieces = [pieces[index] for index in evenly(len(pieces), MAX_SPLICED_PIECES)]
    drive = np.concatenate([pieces[i] for i in alternating([held_out.y[piece[0]] for piece in pieces], seed)])
    # On a real drive the surface has changed half a window before the vote does.
    truth = np.roll(held_out.y[drive], -(held_out.cutter.per_window // 2))

    coefficients = []
    for smoothing in CALIBRATED_SMOOTHINGS:
        steps = np.array([(each.leader, *each.support) for each in beliefs(held_out, drive, smoothing)])
        coefficients.append(_fit_confidence(steps[:, 1:], steps[:, 0] == truth))
    return {
        "smoothing": np.array(CALIBRATED_SMOOTHINGS),
        "coefficients": np.array(coefficients),
        "seconds_per_vote": np.array(_seconds_per_vote(held_out)),
        "ceilings": np.where(unsplittable, MODEST_CEILING, 1.0),
    }


def _seconds_per_vote(held_out: HeldOut) -> float:
    return held_out.cutter.window_seconds / VOTES_PER_WINDOW


def _fit_confidence(support: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Logistic regression, held near a modest guess when there are few windows."""

    def loss(coefficients: np.ndarray) -> float:
        chance = MOST_CONFIDENT * expit(support @ coefficients)
        log_loss = -np.log(np.where(right, chance, 1 - chance) + 1e-12).sum()
        return float(log_loss + 2 * ((coefficients - FIRST_GUESS) ** 2).sum()) / len(right)

    return minimize(loss, FIRST_GUESS, method="L-BFGS-B", bounds=[(0, 5), (0, 5), (-5, 5)]).x


GROUND_DIRECTIONS = 10
# The least share of a surface's spread that is taken from the other surfaces'.
POOLED_SHARE = 0.2


def fit_centres(table: np.ndarray, y: np.ndarray, recording: np.ndarray, load: np.ndarray) -> dict[str, np.ndarray]:
    """`load` is the table's response to one."""
    directions = _telling_recordings_apart(table.astype(float), recording)
    piece = pieces(recording, PIECE_WINDOWS)
    means, _ = group_means(table @ directions, piece)
    surface = y[np.unique(piece, return_index=True)[1]]
    centres, _ = group_means(means, surface)
    residuals, size = means - centres[surface], directions.shape[1]
    # A piece's mean varies at least as the mean of its windows must.
    pooled = residuals.T @ residuals / len(residuals) + np.eye(size) / PIECE_WINDOWS / (1 + len(means) / size)

    whiteners = []
    for own in (residuals[surface == label] for label in range(len(centres))):
        borrowed = max(POOLED_SHARE, size / (size + len(own)))
        covariance = (1 - borrowed) * own.T @ own / len(own) + borrowed * pooled
        whiteners.append(whitener(with_loads(covariance, load @ directions)))
    return {
        "projection": np.hstack([directions @ each for each in whiteners]).astype(np.float32),
        "centres": np.array([centre @ each for centre, each in zip(centres, whiteners, strict=True)], dtype=np.float32),
    }


def _telling_recordings_apart(table: np.ndarray, recording: np.ndarray) -> np.ndarray:
    """Discriminants of recordings, or of pieces of them where they are too few to span the directions."""
    enough = 2 * GROUND_DIRECTIONS
    if len(np.unique(recording)) <= GROUND_DIRECTIONS:
        recording = pieces(recording, max(len(table) // enough, PIECE_WINDOWS))
    centres, shares = group_means(table, recording)
    residuals = table - centres[np.unique(recording, return_inverse=True)[1]]
    within = residuals.T @ residuals / len(table)
    ridge = (1e-3 + (len(within) / len(table)) ** 2) * max(within.trace() / len(within), 1e-9)
    between = np.cov(centres.T, aweights=shares**0.5, bias=True)
    return leading_directions(between, GROUND_DIRECTIONS, within + ridge * np.eye(len(within)))


# The familiarity score weighs the vote's log odds and the log of the squared distance from the surface's centre so.
SCORE_WEIGHTS = np.array([1.0, -1.2])
# The probability of taught ground is SURE at the threshold, and gains this much in log odds for each unit of score.
SLOPE = 1.3
# The threshold is the lowest at which the surfaces that were left out are sure this often, on average.
SURE_WHEN_LEFT_OUT = 0.12
# Two surfaces leave none to leave out. They get about what the trial gives models of three.
THRESHOLD_FOR_TWO = 2.5
# Ground is strange below this quantile of the taught ground's scores, and this probability of being taught.
STRANGE_QUANTILE, STRANGE_PROBABILITY = 0.02, 0.001


class Trace(NamedTuple):
    """What the robot would have weighed at each window."""

    truth: np.ndarray
    leader: np.ndarray
    right: np.ndarray
    """The probability that the leader is the best of the taught classes."""
    score: np.ndarray

    def is_sure(self, threshold: float) -> np.ndarray:
        return self.right * _taught_probability(self.score, threshold) >= SURE

    def mistakes(self, threshold: float, labels: Sequence[str]) -> dict[str, dict[str, float]]:
        """By true surface, the share of its windows in which each other surface is named surely."""
        counts = np.zeros((max(self.truth.max(), self.leader.max(), len(labels)) + 1,) * 2)
        np.add.at(counts, (self.truth, self.leader), self.is_sure(threshold) & (self.truth != self.leader))
        shares = (counts / np.bincount(self.truth, minlength=len(counts)).clip(1)[:, None]).round(4).tolist()
        return {
            true: {name: share for name, share in zip(labels, row, strict=False) if share}
            for true, row in zip(labels, shares, strict=False)
        }


def novelty_threshold(left_out: Sequence[Trace]) -> float:
    if not left_out:
        return THRESHOLD_FOR_TWO
    scores = np.concatenate([each.score for each in left_out])
    # From the median up, since a trial that is never sure says nothing of how low the threshold may be.
    for threshold in np.linspace(np.median(scores), scores.max() + 1, 200).tolist():
        if np.mean([each.is_sure(threshold).mean() for each in left_out]) <= SURE_WHEN_LEFT_OUT:
            break
    return threshold


def novelty_arrays(taught: Trace, threshold: float) -> dict[str, np.ndarray]:
    least_taught = _taught_probability(float(np.quantile(taught.score, STRANGE_QUANTILE)), threshold)
    return {
        "coefficients": np.append(SLOPE * SCORE_WEIGHTS, logit(SURE) - SLOPE * threshold),
        "strange_below": np.minimum(least_taught, STRANGE_PROBABILITY),
    }


def _taught_probability(score: np.ndarray | float, threshold: float) -> np.ndarray:
    return expit(logit(SURE) + SLOPE * np.subtract(score, threshold))


def trace(held_out: HeldOut, calibration: Calibration) -> Trace:
    coefficients, steps = calibration.coefficients(DEFAULT_SMOOTHING), []
    for run in held_out.runs:
        familiarity = Familiarity(held_out.cutter.hop_seconds)
        for position, belief in zip(run.tolist(), beliefs(held_out, run), strict=True):
            firmness, distance, _ = familiarity.update(
                belief.leader, held_out.votes[position], held_out.offsets[position]
            )
            steps.append((belief.leader, belief.calibrated(coefficients)[belief.leader], firmness, distance))
    leader, right, terms = np.hsplit(np.array(steps), [1, 2])
    return Trace(
        held_out.y[np.concatenate(held_out.runs)], leader[:, 0].astype(int), right[:, 0], terms @ SCORE_WEIGHTS
    )


# Standard deviations that are allowed however steady training was: of each log PSD bin, and of log gravity.
LEAST_PSD_SPREAD, LEAST_GRAVITY_SPREAD = 0.1, 0.015
# Confidence starts to fall for this share of a sound sensor's windows, by any one symptom or by the whole departure.
SYMPTOM_FALSE_ALARMS, OVERALL_FALSE_ALARMS = 0.003, 0.01
# Standard deviations.
LEAST_SYMPTOM_LIMIT = 3.5
# Tuned on parts of the drives that it was fitted on, a model knows nothing of new ones. They will be this much
# farther from training.
UNSPLITTABLE_SLACK = 1.5

SENSORS = {"gyro": GYRO, "accelerometer": ACCELERATION, "IMU": slice(None)}
# In PSD bins.
LOW_PASS_CORNERS, HIGH_PASS_CORNER = (3, 6, 10), 2
# The quantiles of a sensor's usual spectrum that added noise may reach. It lifts the weakest bins most.
NOISE_LEVELS = (0.3, 0.9)


def fit_baseline(traits: np.ndarray, recording: np.ndarray) -> dict[str, np.ndarray]:
    """Each symptom gets the filter that best tells it from the ordinary changes of ground, speed and load."""
    means, _ = group_means(traits, pieces(recording, PIECE_WINDOWS))
    centred = means - means.mean(axis=0)
    covariance = centred.T @ centred / len(means)
    # With fewer pieces than traits, most directions were never seen to vary.
    unseen = min(1.0, len(covariance) / len(means)) ** 2 / 4
    least = np.append(np.full(len(covariance) - 1, LEAST_PSD_SPREAD), LEAST_GRAVITY_SPREAD)
    covariance += np.diag(least**2 + unseen * covariance.diagonal())
    white = whitener(with_loads(covariance, _shape(ACCELERATION, 2)))
    reasons, subjects, changes = zip(*_symptoms_around(means.mean(axis=0)), strict=True)
    shapes = np.array(changes) @ white
    filters = white @ (shapes.T / np.linalg.norm(shapes, axis=1))
    return {
        "mean": means.mean(axis=0).astype(np.float32),
        "projection": np.hstack([filters, white]).astype(np.float32),
        "reasons": np.array([SYMPTOM_REASONS.index(reason) for reason in reasons]),
        "subjects": np.array([SYMPTOM_SUBJECTS.index(subject) for subject in subjects]),
    }


def sensor_limits(departures: np.ndarray, held_out: HeldOut, unsplittable: np.ndarray) -> dict[str, np.ndarray]:
    drifts = [
        drift for run in held_out.runs for drift in map(Drift(held_out.cutter.hop_seconds).update, departures[run])
    ]
    splits = [split_departures(drift, departures.shape[1] - SENSOR_TRAITS) for drift in drifts]
    symptoms, overall = map(np.array, zip(*splits, strict=True))

    def limit(values: np.ndarray, false_alarms: float) -> np.ndarray:
        usual = np.quantile(values, 1 - false_alarms, axis=0)
        return UNSPLITTABLE_SLACK ** float(unsplittable.mean()) * np.maximum(
            usual / DOUBTFUL_DEVIATION, LEAST_SYMPTOM_LIMIT
        )

    return {
        "symptom_limits": limit(symptoms, SYMPTOM_FALSE_ALARMS),
        "overall_limit": limit(overall, OVERALL_FALSE_ALARMS),
    }


def _symptoms_around(usual: np.ndarray) -> Iterator[tuple[Reason, str, np.ndarray]]:
    """Each fault's reason and subject, and the direction in which it moves the traits from their `usual` values."""
    log_psd = usual[:-1].reshape(len(CHANNELS), BINS)
    bins = np.arange(BINS) + 0.5
    for subject, channels in SENSORS.items():
        for corner in LOW_PASS_CORNERS:
            yield Reason.FILTERED, subject, _shape(channels, -np.log1p((bins / corner) ** 4))
        yield Reason.FILTERED, subject, _shape(channels, -np.log1p((HIGH_PASS_CORNER / bins) ** 4))
        for level in NOISE_LEVELS:
            noise = np.repeat([np.quantile(log_psd[sensor], level) for sensor in (GYRO, ACCELERATION)], 3)[:, None]
            yield Reason.NOISY, subject, _shape(channels, np.log1p(np.exp(noise - log_psd))[channels])
    for sign in (1, -1):
        # Power goes with the square of a scale, and gravity with the scale itself.
        yield Reason.MISSCALED, "gyro", _shape(GYRO, 2 * sign)
        yield Reason.MISSCALED, "accelerometer", _shape(ACCELERATION, 2 * sign, gravity=0.75 * sign)
    for index, channel in enumerate(CHANNELS):
        yield Reason.WEAK_AXIS, channel, _shape(slice(index, index + 1), -1)


def _shape(channels: slice, change: np.ndarray | float, gravity: float = 0.0) -> np.ndarray:
    psd = np.zeros((len(CHANNELS), BINS))
    psd[channels] = change
    return np.append(psd, gravity)
