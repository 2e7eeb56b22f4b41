import contextlib
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import optimize

from entrosieve.cli import COMMANDS, main

from ..conftest import NASTY


def parsed(run, *arguments):
    status, out, err = run(*arguments, "--json")
    assert status == 0, err
    return json.loads(out, parse_constant=pytest.fail)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example_and_loads_no_mathematics(command):
    code = f"import sys; from entrosieve.cli import main; main(['{command}', '--help']); assert 'numpy' not in sys.modules"
    assert f"Example: entrosieve {command}" in subprocess.check_output(
        [sys.executable, "-c", code], text=True
    )


def test_curves(run, files):
    (curve,) = parsed(run, "invert", "a.csv", "--kernel", "T2", "--cutoff", 100)["curves"]
    assert (curve["log_mean"], curve["peaks"][0]["position"], curve["shares"][0]["value"]) == pytest.approx(
        (20, 20, 1), rel=0.04
    )
    assert curve["selected"] == parsed(run, "select", "a.csv", "--kernel", "t2")["curves"][0]["selected"]
    assert len(parsed(run, "plan", "a.csv", "--kernel", "t2", "--size", 5)["positions"]) == 5


def test_a_closed_pipe_does_not_cost_the_files(files, monkeypatch):
    def refuse(text):
        raise BrokenPipeError

    with monkeypatch.context() as patch, contextlib.redirect_stdout(io.StringIO()) as pipe:
        patch.setattr(pipe, "write", refuse)
        main(["screen", "table.csv", "--label", "kind", "--out", "found"])
    assert pd.read_csv("found/features.csv").shape[0] == 4


def test_a_matrix_file(run, files, paper):
    kernel, truth, exact = paper
    np.savetxt("data.txt", exact)
    pd.DataFrame(kernel).to_csv("frame.csv")
    np.savetxt("plain.csv", kernel, delimiter=",")
    for name in "frame.csv", "plain.csv":
        (curve,) = parsed(run, "select", "data.txt", "--kernel", name, "--total", 1, "--signed", "--size", 4)[
            "curves"
        ]
        assert curve["selected"] == [0, 67, 1, 44]
        np.testing.assert_allclose(curve["distribution"], truth, atol=1e-3)


def test_impedance_in_either_order_and_sign(run, files):
    frequency = np.geomspace(0.1, 1e5, 50)
    z = (
        10
        + 40 / (1 + 2j * np.pi * frequency * 1e-3)
        + 0.02 * np.random.default_rng(0).normal(size=100).view(complex)
    )
    totals = []
    for order, sign in (1, 1), (-1, 1), (-1, -1):
        np.savetxt("z.csv", np.c_[frequency, z.real, sign * z.imag][::order], delimiter=",")
        totals.append(parsed(run, "invert", "z.csv", "--kernel", "drt")["curves"][0]["total"])
    np.testing.assert_allclose(totals, totals[0], rtol=1e-4)
    assert totals[0] == pytest.approx(40, rel=0.01)


def test_one_bad_file_does_not_stop_the_rest(run, files):
    (files / "bad.csv").write_text("nothing here")
    status, _, err = run("invert", "a.csv", "bad.csv", "gone.csv", "b.csv", "--kernel", "t2", "--out", "out")
    assert (status, "bad.csv" in err, "gone.csv" in err) == (1, True, True)
    assert pd.read_csv("out/summary.csv").log_mean.round(-1).tolist() == [20, 50]
    assert (files / "out/overlay.pdf").is_file()


def test_tables(run, files):
    assert parsed(run, "screen", "table.csv", "--label", "kind")["features"][0]["name"] == NASTY
    assert (
        parsed(run, "markers", "table.csv", "--reference", "well")["groups"][0]["features"][0]["difference"]
        == "higher"
    )
    found = parsed(run, "classify", "table.csv", "--predict", "new.csv")
    assert [row["predicted"] for row in found["predictions"]] == ["sick", "well"] * 3
    assert found["error"] < 0.1
    assert parsed(run, "compare", "table.csv", "--column", NASTY, "--label", "kind")["difference"] == "lower"
    assert (
        parsed(run, "compare", "table.csv", "--column", "w", "--reference", "norm(0, 5)")["difference"]
        == "narrower"
    )
    assert len(parsed(run, "density", "table.csv", "--column", NASTY, "--bounds", -9, "inf")["modes"]) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("invert a.csv", "--kernel"),
        ("invert a.csv --kernel t3", "neither a file nor one of"),
        ("invert a.csv --kernel t2 --sigma 0", "sigma must be positive"),
        ("invert a.csv --kernel t2 --columns time,nope", "no column 'nope'"),
        ("screen table.csv --label nope", "no column 'nope'"),
        ("markers table.csv --label w", "continuous"),
        ("screen table.csv --log", "negative"),
        ("screen gone.csv", "no such file"),
        ("density table.csv", "--column"),
        ("classify table.csv --predict a.csv", "lacks 4"),
    ],
)
def test_bad_input_gets_one_plain_message(arguments, message, run, files):
    status, out, err = run(*arguments.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_reports_in_a_browser(run, files):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    commands = [
        "demo",
        "invert a.csv --kernel t2",
        "select a.csv b.csv --kernel t2",
        "plan --kernel t1 --range 1 99",
    ]
    commands += [
        "markers table.csv",
        "classify table.csv",
        "compare table.csv --column w",
        "density table.csv --column w",
    ]
    with sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=browser)
        page, faults = chromium.new_page(viewport={"width": 380, "height": 800}), []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url),
        )
        for k, command in enumerate([*commands, "screen table.csv"]):
            assert run(*command.split(), "--out", k)[0] == 0
            page.goto((files / str(k) / "report.html").as_uri())
            assert page.evaluate(
                "document.images.length > 0 && [...document.images].every(image => image.naturalWidth > 0)"
            )
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
        names = page.locator("tbody tr:visible td:first-child")
        page.get_by_role("button", name="score", exact=True).click()
        assert names.all_text_contents()[-1] == NASTY
        page.get_by_role("button", name="score", exact=True).click()
        assert names.all_text_contents()[0] == NASTY
        page.get_by_role("searchbox").fill("hyperlink")
        assert (names.count(), faults) == (1, [])
        chromium.close()
    assert pd.read_csv(f"{k}/features.csv").name[0] == f"'{NASTY}"


@pytest.mark.parametrize(
    ("arguments", "key", "known", "tolerance"),
    [
        ("select nmr/sample_T2.dat --kernel t2", "total", 16.62, 0.04),
        ("invert nmr/CPMG_bunter.txt", "log_mean", 12.777, 0.1),
        ("invert nmr/cpmg.dps --kernel t2", "position", 95, 0.1),
        ("invert nmr/IR_sandstone.csv --kernel t1", "inversion", 1.7, 0.05),
        ("invert nmr/PFG_water.csv --kernel diffusion", "position", 2.87, 0.05),
        # Where no answer is published, the file's own values at an end of its axis are the reference.
        ("invert nmr/testData.xlsx --kernel t2", "total+baseline", 0.679, 0.02),
        ("invert dls/080622_3_0033_0001.ASC", "position", 121.89, 0.05),
        ("invert dls/exported2.csv", "intercept+baseline", 0.353, 0.02),
        ("invert lifetime/Atto550_DNA.txt --response lifetime/irf.txt", "main_lifetime", 3.61, 0.05),
        ("invert impedance/Circuit1_EIS_1.z", "position", 0.486e-3, 0.1),
        ("invert impedance/exampleData.csv --kernel drt", "resistance", 0.0151, 0.06),
        ("invert impedance/exampleDataBioLogic.mpt", "resistance+total", 110.97, 0.03),
    ],
)
def test_public_curves(arguments, key, known, tolerance, run, shared, monkeypatch):
    monkeypatch.chdir(shared)
    curve = parsed(run, *arguments.split())["curves"][0]
    figures = curve | max(curve.get("peaks") or [{"area": 0}], key=lambda peak: peak["area"])
    assert sum(figures[name] for name in key.split("+")) == pytest.approx(known, rel=tolerance)


def test_the_public_map_agrees_with_its_recovered_row(run, shared):
    (found,) = parsed(run, "invert", shared / "nmr/T1IRT2.dat")["curves"]
    echoes = np.loadtxt(shared / "nmr/T1IRT2.dat", delimiter=",")[-1].copy().view(complex)
    times, t2 = np.arange(1, 1025) / 10, np.geomspace(0.1, 3000, 80)
    masses = optimize.nnls(
        np.exp(-times[:, None] / t2), (echoes * np.exp(-1j * np.angle(echoes[:20].sum()))).real
    )[0]
    assert (found["total"], found["log_mean_2"]) == pytest.approx(
        (masses.sum(), np.exp(masses @ np.log(t2) / masses.sum())), rel=0.1
    )


def test_the_kernels_are_listed(run):
    assert {"t2", "drt", "t1-t2"} <= {line.split()[0] for line in run("kernels")[1].splitlines()}


def test_public_tables(run, shared, monkeypatch):
    monkeypatch.chdir(shared / "expression")
    best = parsed(run, "screen", "colon.csv", "--label", "tissue")["features"][0]
    assert (best["name"], round(best["score"], 4)) == ("Hsa.627", 0.4661)
    assert parsed(run, "screen", "colon.csv", "--log", "--standardize")["gap"] == 8
    assert parsed(run, "screen", "Leukemia_hgu95av2.gct", "--labels", "Leukemia.cls")["sizes"] == [24, 24]
    assert parsed(run, "screen", "GSE285754_series_matrix.txt.gz", "--label", "ev treatment")["sizes"] == [
        8,
        10,
    ]
    assert "empty" in run("screen", "GSE99709_series_matrix.txt.gz")[2]
    assert "normalised" in run("markers", "../cells/kang_pbmc_counts.h5ad", "--label", "cluster_id")[1]
    companion = "--labels", "../cells/sc_celseq2.metadata.csv.gz", "--label", "cell_line_demuxlet"
    assert (
        "274 samples x 28,204 features" in run("markers", "../cells/sc_celseq2.count.csv.gz", *companion)[1]
    )


def test_the_axis_unit_is_converted(run, files, rng):
    gradient = np.linspace(1, 50, 20)
    signal = np.exp(-2.3e-9 * (2.675e8 * gradient / 100 * 0.002) ** 2 * (0.05 - 0.002 / 3))
    pd.DataFrame({"Gradient (G/cm)": gradient, "I": rng.normal(signal, 1e-3)}).to_csv("g.csv", index=False)
    found = parsed(run, "invert", "g.csv", "--kernel", "diffusion", "--pulses", 0.002, 0.05)
    assert found["curves"][0]["log_mean"] == pytest.approx(2.3e-9, rel=0.03)
    omega = np.geomspace(1, 1e6, 50)
    z = 10 + 40 / (1 + 1e-3j * omega) + 0.01 * rng.normal(size=100).view(complex)
    pd.DataFrame({"omega (rad/s)": omega, "Zre": z.real, "Zim": z.imag}).to_csv("z.csv", index=False)
    assert parsed(run, "invert", "z.csv", "--kernel", "drt")["curves"][0]["log_mean"] == pytest.approx(
        1e-3, rel=0.03
    )
    assert "times the noise" in run("select", "a.csv", "--kernel", "t2", "--total", 0.5)[1]
