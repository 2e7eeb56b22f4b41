"""The myelin share of simulated brains, beside the field's method."""

import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from scipy import interpolate, optimize
from skimage.restoration import denoise_nl_means

import entrosieve as es

from .harness import clock, duration, gain, speed_up, table
from .phantoms import brain, isochromat_echoes

CASES = {
    "triangles": (50, 100, 200, 300),
    "skewed": (100,),
    "lines": (100,),
    "boxes": (100,),
}
SHORT = {"echoes": 48, "spacing": 7.0, "cutoff": 25.0, "myelin": 11.0, "water": 60.0}
# Not tuned on: the signal-to-noise, the pools' shape, and what else differs.
OTHERS = {
    "heavy tails": (100, "heavy tails", {}),
    "heavy tails, rough tissue": (200, "heavy tails", {"texture": 0.15}),
    "twins": (50, "twins", {"myelin": 21.0, "water": 85.0}),
    "twins, 48 echoes of 7 ms": (150, "twins", SHORT),
    "16 echoes": (150, "heavy tails", {"echoes": 16}),
    "T1 of 500 ms": (150, "twins", {"t1": 500.0}),
    "a slice profile of 30 degrees": (150, "twins", {"profile": (0, 5, 15, 30)}),
    "noise shared by neighbours": (100, "twins", {"blur": 0.7}),
    "myelin at 10 ms": (150, "twins", {"myelin": 10.0}),
    "myelin at 13 ms": (300, "heavy tails", {"myelin": 13.0}),
    "myelin at 24 ms": (250, "heavy tails", {"myelin": 24.0, "water": 85.0}),
    "myelin at 28 ms": (150, "twins", {"myelin": 28.0, "water": 90.0, "cutoff": 50.0}),
}
# A child's own peak is in its status file; the parent's count would start from the parent's size.
PEAK = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]));"
PEER_T2 = np.geomspace(10, 2000, 40)


class FieldsMethod:
    """Prasloski's: NNLS at eight flip angles, a spline through their misfits, and the ridge that raises chi-square by 2%."""

    def __init__(self, time, cutoff):
        self.angles, self.below = np.arange(110, 180.1, 0.5), cutoff > PEER_T2
        self.table = np.array(
            [isochromat_echoes(PEER_T2, angle, time.size, time[0]) for angle in self.angles]
        )
        knots = self.angles[::20]
        self.spline = interpolate.CubicSpline(knots, np.eye(knots.size))(self.angles)

    def share(self, echoes):
        misfits = [optimize.nnls(matrix, echoes)[1] ** 2 for matrix in self.table[::20]]
        matrix = self.table[(self.spline @ misfits).argmin()]
        goal, padded = 1.02 * optimize.nnls(matrix, echoes)[1] ** 2, np.r_[echoes, np.zeros(PEER_T2.size)]
        stacked, masses = np.r_[matrix, np.eye(PEER_T2.size)], None

        def excess(log_ridge):
            nonlocal masses
            np.fill_diagonal(stacked[echoes.size :], np.exp(log_ridge))
            masses = optimize.nnls(stacked, padded)[0]
            return np.log(np.square(matrix @ masses - echoes).sum() / goal)

        optimize.brentq(excess, -12, 0, xtol=0.05)
        return masses[self.below].sum() / masses.sum()

    def __call__(self, curves):
        return np.array([self.share(echoes) for echoes in curves])


def row(name, snr, shape, options):
    truth = brain(np.random.default_rng(1), snr, shape, **options)
    inside, sigma, peer = truth.mask, 1000 / snr, FieldsMethod(truth.time, truth.cutoff)
    theirs, their_time = clock(lambda: peer(truth.image[inside]))
    filtered = (
        peer(
            denoise_nl_means(
                truth.image, 3, 5, strength * sigma, sigma=sigma, channel_axis=-1, preserve_range=True
            )[inside]
        )
        for strength in (0.6, 1.2, 2.0)
    )
    error, smooth = (
        np.abs(theirs - truth.share[inside]).mean(),
        min(np.abs(s - truth.share[inside]).mean() for s in filtered),
    )
    cells = [f"{name}, {snr}", f"{error:.3f}", f"{smooth / error:.2f}"]
    for pool in False, True:
        batch, seconds = clock(
            lambda pool=pool: es.invert(
                es.kernels.spin_echo(truth.time),
                truth.image,
                mask=inside,
                pool=pool,
                cutoffs=[truth.cutoff],
                n_jobs=1,
            )
        )
        share = batch.share(None, truth.cutoff)
        missed, covered = (
            np.abs(share - truth.share),
            (share.low <= truth.share) & (truth.share <= share.high),
        )
        job = "Myelin, " + ("pooled" if pool else "alone")
        gain(
            job,
            "filtered NNLS" if pool else "NNLS",
            (min(error, smooth) if pool else error) / missed[inside].mean(),
        )
        cells += [
            f"{missed[inside].mean() / error:.2f}",
            f"{covered[inside].mean():.0%}",
            speed_up("Myelin, a slice", "NNLS", their_time / seconds),
        ]
    return *cells, f"{missed[truth.lesions].mean():.3f}"


def volume_rows(folder):
    rng = np.random.default_rng(2)
    slices = [brain(rng, 100, size=240, **SHORT) for _ in range(4)]
    first, order = slices[0], np.arange(48) % 4
    echoes = np.stack([np.rint(8 * each.image).astype(np.int16) for each in slices], axis=2)[:, :, order]
    nibabel.save(nibabel.Nifti1Image(echoes, np.eye(4)), folder / "echoes.nii")
    nibabel.save(
        nibabel.Nifti1Image(np.stack([first.mask] * 48, axis=2).astype(np.uint8), np.eye(4)),
        folder / "mask.nii",
    )
    curves, method = first.image[first.mask][::10], FieldsMethod(first.time, 25)
    peer = clock(lambda: method(curves))[1] / len(curves) * 48 * first.mask.sum()
    command = "from entrosieve.cli import main; main('invert echoes.nii --kernel spin-echo --spacing 7 --mask mask.nii --cutoff 25 --out maps {}'.split())"
    call = (
        "import nibabel as n, numpy as np, entrosieve as es; a, m = (np.asarray(n.load(f + '.nii').dataobj) for f in ('echoes', 'mask'));"
        "es.invert(es.kernels.spin_echo(7 * np.arange(1, 49)), a, mask=m, pool=True, n_jobs=1)"
    )
    for name, code in {
        "command, one thread": command.format("--jobs 1"),
        "command, pooled, one thread": command.format("--pool --jobs 1"),
        "command, pooled, two threads": command.format("--pool --jobs 2"),
        "function, pooled, one thread, keeping the distributions": call,
    }.items():
        out, seconds = clock(
            lambda code=code: subprocess.check_output(
                [sys.executable, "-c", PEAK + code], cwd=folder, text=True
            )
        )
        yield (
            name,
            duration(seconds),
            speed_up("Myelin, a volume", "NNLS", peer / seconds / (2 if "two threads" in name else 1)),
            f"{(1024 * int(out.split()[-1]) - echoes.nbytes) / 2**30:.2f} GiB",
        )


if __name__ == "__main__":
    small = brain(np.random.default_rng(0), 100, size=24)
    es.invert(
        es.kernels.spin_echo(small.time), small.image, mask=small.mask, pool=True
    )  # loads the machine code
    header = (
        "Pools, signal-to-noise",
        "NNLS error",
        "Filtered NNLS",
        "Alone",
        "Covered",
        "Speed-up",
        "Pooled",
        "Covered",
        "Speed-up",
        "Error in lesions",
    )
    table(
        "Myelin",
        "Slices of 2,638 voxels and 32 echoes 10 ms apart, from Bloch's equations, with edges, gradients, fluid, lesions of 3 to 5 voxels, flip angles of 125 to 180 degrees and Rice's noise. "
        "The error is the share's mean absolute one, and the others are over that of NNLS on stimulated-echo curves with a searched angle and the 1.02 chi-square rule, in SciPy. "
        "Its filter is scikit-image's non-local means, told the noise, at the best of three strengths. Times are on one thread, and ours include making the prior.",
        header,
        (row(shape, snr, shape, {}) for shape, levels in CASES.items() for snr in levels),
    )
    table(
        "Myelin in other brains",
        "The same, on shapes and flaws that were not tuned on.",
        header,
        (row(name, *case) for name, case in OTHERS.items()),
    )
    with tempfile.TemporaryDirectory() as name:
        table(
            "A whole brain",
            "240 x 240 x 48 voxels of 48 echoes, two thirds of them in the mask, from an uncompressed file; the command's time includes the report and the maps, which it compresses on both cores. "
            "The peer's time is scaled up from a tenth of one slice, and halved for two threads. It is a loop in Python, which a compiled program would beat. Memory is the process's peak, less the file.",
            ("Run", "Time", "Speed-up", "Memory"),
            volume_rows(Path(name)),
            alone=True,
        )
