from itertools import pairwise

import numpy as np
import pytest
from scipy import linalg, signal, stats
from scipy.spatial import distance
from support import rumble

from terrain_classifier.features import BLOCKS, CORE, describe, paper, spectral, temporal
from terrain_classifier.features.spectral import welch
from terrain_training.presets import PRESETS

WINDOW = rumble(1, 1.28, 0) + 0.3 * rumble(2, 1.28, 0)[:, ::-1] ** 2 / 100


def block(name, window=WINDOW):
    return describe(window[None], [name])[name][0]


def part(name, part_name):
    return block(name)[BLOCKS[name].columns[part_name]]


@pytest.mark.parametrize("step", [8, 16])
def test_welch_equals_scipys(step):
    expected = signal.welch(WINDOW.T, nperseg=32, noverlap=32 - step)[1]
    np.testing.assert_allclose(welch(WINDOW.T, step), expected, rtol=1e-8)


def test_the_spectral_set_equals_scipys_pieces():
    features, signals = block(CORE), WINDOW.T
    assert len(features) == BLOCKS[CORE].width
    cross = signal.csd(signals[None], signals[:, None], nperseg=32, noverlap=24)[1]
    np.testing.assert_allclose(features[:6], np.log(signals.std(axis=1)), atol=1e-5)
    np.testing.assert_allclose(features[6:96].reshape(6, 15), np.log(cross.diagonal().real.T[:, :15]), atol=1e-4)

    band = cross[..., 2:4].sum(axis=2)
    scale = np.sqrt(band.diagonal().real)
    logarithm = linalg.logm(band / np.outer(scale, scale) + 0.01 * np.eye(6))
    expected = np.triu(logarithm.real) + np.tril(logarithm.imag, -1)
    np.testing.assert_allclose(features[96 : spectral.SIGNATURE].reshape(6, 7, 6)[:, 1], expected, atol=1e-4)

    kurtosis = np.exp(part(CORE, "kurtosis")[::2])
    np.testing.assert_allclose(kurtosis, stats.kurtosis(signals, axis=1, fisher=False), rtol=0.1)

    power = signal.periodogram(signals, window=signal.windows.hann(130)[1:-1])[1]
    bands = [power[:, low + 1 : high + 1] for low, high in pairwise([0, 8, 16, 32, 56])]
    flatness = np.log([stats.gmean(band, axis=1) / band.mean(axis=1) for band in bands]).T
    np.testing.assert_allclose(part(CORE, "flatness").reshape(6, 4), flatness, atol=1e-3)


def test_the_coskews_are_third_moments_of_values_slopes_and_neighbours():
    values = stats.zscore(WINDOW)
    slopes = np.diff(values, axis=0)[1:-2]
    both = np.stack([values[2:-2], slopes / np.sqrt((slopes**2).mean(axis=0))], axis=2).reshape(-1, 12)
    moments = [(both**2).T @ both, (values[2:-2] ** 2).T @ np.hstack([values[:-4], values[4:]])]
    np.testing.assert_allclose(part(CORE, "coskew"), np.arcsinh(np.vstack(moments) / len(both)).ravel(), atol=1e-5)


def test_quantiles_and_magnitudes_are_numpys():
    def quantiles(values, shares):
        return np.quantile(values, shares, axis=0, method="nearest").T.ravel()

    forms = [np.diff(WINDOW - WINDOW.mean(axis=0), order, axis=0) for order in range(3)]
    sizes = np.concatenate([quantiles(np.abs(form), temporal.SIZE_SHARES) for form in forms])
    np.testing.assert_allclose(block("magnitudes"), np.log(sizes + temporal.LEAST_SIZE), atol=1e-4)
    signed = np.concatenate([quantiles(form, temporal.SIGNED_SHARES) for form in forms[:2]])
    np.testing.assert_allclose(block("quantiles"), signed, atol=1e-6)


def test_coupling_is_the_correlation_of_what_other_channels_leave_unexplained():
    delayed = np.hstack([np.roll(stats.zscore(WINDOW), lag, axis=0)[8:] for lag in (0, 1, 2, 4, 8)])
    # A ridge is the same as one further row for each column.
    rows = np.vstack([delayed / np.sqrt(len(delayed)), np.sqrt(temporal.RIDGE) * np.eye(30)])

    def unexplained(columns):
        others = np.delete(rows, columns, axis=1)
        return (rows[:, columns] - others @ linalg.lstsq(others, rows[:, columns])[0]).T

    expected = [distance.cosine(*unexplained(list(pair))) - 1 for pair in zip(*np.tril_indices(30, -1), strict=True)]
    np.testing.assert_allclose(part("coupling", "partial_correlation"), expected, atol=1e-4)
    expected = [-np.log(linalg.norm(unexplained([column]))) for column in range(30)]
    np.testing.assert_allclose(part("coupling", "predictability"), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "stride"), [("filters", 1), ("strided_filters", 2)])
def test_the_filters_are_scipys_correlations(name, stride):
    kernels = temporal._bank().reshape(temporal.COUNT, temporal.TAPS, 6)
    responses = np.array([signal.correlate(stats.zscore(WINDOW), kernel, "valid")[::stride, 0] for kernel in kernels])
    np.testing.assert_allclose(part(name, "size"), np.log(np.abs(responses).mean(axis=1) + 1e-3), atol=1e-4)
    np.testing.assert_allclose(part(name, "share_positive"), (responses > 0).mean(axis=1), atol=1e-4)


@pytest.mark.parametrize("name", PRESETS["default"].blocks)
def test_gravity_and_tilt_are_not_features(name):
    np.testing.assert_allclose(block(name), block(name, WINDOW + [0, 0, 0, 3, -2, -1]), atol=1e-4)


def from_tsfresh(x):
    from tsfresh.feature_extraction import feature_calculators as ts

    def values(function, settings):
        return [value for _, value in function(x, settings)]

    aggregates = [{"f_agg": name, "maxlag": paper.AUTOCORRELATION_LAGS} for name in ("mean", "median", "var")]
    return [
        np.sqrt(np.mean(x**2)),
        *signal.welch(x, nperseg=32)[1],
        *values(ts.agg_autocorrelation, aggregates),
        *(ts.change_quantiles(x, *corridor, True, name) for name in ("mean", "var") for corridor in paper.CORRIDORS),
        *(ts.c3(x, lag) for lag in paper.C3_LAGS),
        *(ts.cid_ce(x, normalize) for normalize in (False, True)),
        *values(ts.fft_aggregated, [{"aggtype": name} for name in ("centroid", "variance", "skew", "kurtosis")]),
        *values(ts.fft_coefficient, [{"coeff": k, "attr": "abs"} for k in paper.FFT_COEFFICIENTS]),
        *(ts.large_standard_deviation(x, share) for share in paper.RANGE_SHARES),
        *(ts.quantile(x, q) for q in paper.QUANTILES),
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("window", [WINDOW, WINDOW.round(1), WINDOW[:100], np.ones((128, 6))])
def test_the_paper_set_equals_tsfresh(window):
    pytest.importorskip("tsfresh")
    expected = np.nan_to_num(np.array([from_tsfresh(channel) for channel in window.T], dtype=float))
    np.testing.assert_allclose(block("paper", window).reshape(6, -1), expected, rtol=1e-5, atol=1e-9)
