"""Lifetimes, on photons that are each timed from the last pulse."""

from itertools import product

import flimlib
import numpy as np
from phasorpy.lifetime import phasor_calibrate, phasor_to_apparent_lifetime
from phasorpy.phasor import phasor_from_signal

import entrosieve as es

from .harness import clock, duration, gain, table
from .instruments import photon_counts

DRAWS = 100
RATES, LIFETIMES, PHOTONS = (80, 20), (0.3, 1.5, 6.0), (100, 1000, 10**4, 10**6)
# Not tuned on: the lifetimes, the photons, and how the instrument differs. The period is not given.
OTHERS = {
    "4 ns, period unknown": (4, 1e5, {}),
    "4 ns in a window of 10 ns": (4, 1e6, {"span": 10}),
    "4 ns, pulses far apart": (4, 1e5, {"span": 12.5, "period": 1000}),
    "2 ns, 10% scatter": (2, 1e5, {"scatter": 0.1}),
    "2 ns, response 0.3 ns early": (2, 1e4, {"shift": 0.3}),
    "2 ns, as many dark counts as photons": (2, 1e4, {"dark": 1}),
    "0.5 and 3 ns": ((0.5, 3), 1e5, {}),
    "0.5 and 3 ns, 1,000 photons": ((0.5, 3), 1e3, {}),
    "1 ns and 1.5% of 8 ns, at 20 MHz": ((1, 8), 1e6, {"shares": (0.985, 0.015), "period": 50}),
    "a spread of 40% about 2 ns": (2 * np.exp(np.random.default_rng(0).normal(0, 0.4, 1000)), 1e5, {}),
}


def by_flimlib(time, response, counts):
    """Return the lifetimes of its likelihood fits: with the response from its rise or peak, and to an early or late tail."""
    step, found, shares = time[1], [], response / response.sum()
    rise, over = np.searchsorted(shares.cumsum(), [0.01, 0.99]).tolist()
    starts = (shares, rise), (shares, int(shares.argmax())), (None, int(counts.argmax()) + 1), (None, over)
    for instrument, start in starts:
        options = {
            "fit_start": min(start, counts.size - 10),
            "instr": instrument,
            "noise_type": "NOISE_POISSON_FIT",
        }
        rough = flimlib.GCI_triple_integral_fitting_engine(step, counts, **options)
        tau = rough.tau if 0 < rough.tau < time[-1] else 2.0
        first = np.array([np.nan_to_num(rough.Z), rough.A if rough.A > 0 else counts.max(), tau], np.float32)
        found.append(flimlib.GCI_marquardt_fitting_engine(step, counts, first, **options).param[2])
    return found


def by_phasor(time, response, counts):
    rate = 1e3 / (time.size * time[1])
    calibrated = phasor_calibrate(*phasor_from_signal(counts)[1:], *phasor_from_signal(response), rate, 0.0)
    return phasor_to_apparent_lifetime(*calibrated, rate)[0]


def figures(lifetimes, photons, is_given, **instrument):
    instrument = {"period": 12.5, "dark": 0.01} | instrument
    rng, truth = (
        np.random.default_rng(0),
        np.average(np.atleast_1d(lifetimes), weights=instrument.get("shares")),
    )
    ours, peers, times, extra = [], [], [], []
    for _ in range(DRAWS * (3 if photons == 100 else 1)):
        time, response, counts = photon_counts(rng, lifetimes, photons, **instrument)
        kernel = es.kernels.lifetime(time, response, period=instrument["period"] if is_given else None)
        fit, seconds = clock(lambda kernel=kernel, counts=counts: es.invert(kernel, counts))
        ours.append(fit.statistics()["mean_lifetime"])
        peers.append([*by_flimlib(time, response, counts), by_phasor(time, response, counts)])
        times.append(seconds)
        extra.append(len(fit.peaks()) > np.size(lifetimes))
    value, low, high = np.transpose(ours) / truth
    errors = np.median(np.nan_to_num(np.abs(np.c_[value, np.array(peers) / truth] - 1), nan=np.inf), axis=0)
    gain(
        "One lifetime decay",
        "phasorpy" if errors[-1] == errors[1:].min() else "flimlib",
        errors[1:].min() / errors[0],
    )
    return (
        f"{np.nanmean(value) - 1:+.1%}",
        f"{np.mean((low <= 1) & (high >= 1)):.0%}",
        f"{np.mean(extra):.0%}",
        *(
            f"{error:.2%}" if error < 0.01 else f"{error:.1%}"
            for error in (errors[0], errors[1:-1].min(), errors[-1])
        ),
        duration(np.median(times)),
    )


if __name__ == "__main__":
    header = "Bias", "Covered", "False peak", "Error", "flimlib", "phasorpy", "Time"
    table(
        "Lifetimes",
        f"{DRAWS} decays each (three times as many of 100 photons), in 256 channels over one period, with 1% of dark counts and a response of 200,000 photons. Errors are the "
        "mean lifetime's median. flimlib fits one exponential and a background, with the response or to the tail, from two starts each, whichever is best; "
        "it has no period. phasorpy's is the phase lifetime.",
        ("Decay", *header),
        (
            (f"{tau} ns, {rate} MHz, {photons:,} photons", *figures(tau, photons, True, period=1e3 / rate))
            for rate, tau, photons in product(RATES, LIFETIMES, PHOTONS)
        ),
    )
    table(
        "Lifetimes on other instruments",
        "The same at 80 MHz, on cases that were not tuned on, and without telling the period. Mixtures are in equal shares of the photons.",
        ("Decay", *header),
        (
            (name, *figures(tau, photons, False, **options))
            for name, (tau, photons, options) in OTHERS.items()
        ),
    )
