import numpy as np
import pytest
from scipy import linalg, signal, stats
from support import rumble

from terrain_classifier.features import paper, spectral
from terrain_classifier.features.fourier import welch

WINDOW = rumble(1, 1.28, 0) + 0.3 * rumble(2, 1.28, 0)[:, ::-1] ** 2 / 100


@pytest.mark.parametrize("step", [8, 16])
def test_welch_equals_scipys(step):
    expected = signal.welch(WINDOW.T, nperseg=32, noverlap=32 - step)[1]
    np.testing.assert_allclose(welch(WINDOW.T, step), expected, rtol=1e-8)


def test_the_spectral_set_equals_scipys_pieces():
    features, signals = spectral.spectral_features(WINDOW[None])[0], WINDOW.T
    assert len(features) == len(spectral.spectral_channels())
    cross = signal.csd(signals[None], signals[:, None], nperseg=32, noverlap=24)[1]
    np.testing.assert_allclose(features[:6], np.log(signals.std(axis=1)), atol=1e-5)
    np.testing.assert_allclose(features[6:96].reshape(6, 15), np.log(cross.diagonal().real.T[:, :15]), atol=1e-4)

    band = cross[..., 2:4].sum(axis=2)
    scale = np.sqrt(band.diagonal().real)
    logarithm = linalg.logm(band / np.outer(scale, scale) + 0.01 * np.eye(6))
    expected = np.triu(logarithm.real) + np.tril(logarithm.imag, -1)
    np.testing.assert_allclose(features[96 : spectral.SIGNATURE].reshape(6, 7, 6)[:, 1], expected, atol=1e-4)

    kurtosis = np.exp(features[spectral.SIGNATURE + 108 :][:12:2])
    np.testing.assert_allclose(kurtosis, stats.kurtosis(signals, axis=1, fisher=False), rtol=0.1)


def test_gravity_and_tilt_are_not_features():
    tilted = WINDOW + [0, 0, 0, 3, -2, -1]
    np.testing.assert_allclose(*spectral.spectral_features(np.array([WINDOW, tilted])), atol=1e-4)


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
    np.testing.assert_allclose(paper.paper_features(window[None]).reshape(6, -1), expected, rtol=1e-5, atol=1e-9)
