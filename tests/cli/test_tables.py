"""The commands on ordinary tables."""

import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def cohort(rng, tmp_path):
    frame = pd.DataFrame(
        {
            "age": rng.integers(20, 80, 300),
            "sex": rng.choice(["f", "m"], 300),
            "site": rng.choice(list("pqr"), 300),
        }
    )
    frame["dose"] = (frame.age / 20 + rng.normal(size=300)).round(2)
    frame["aged"], frame["response"] = rng.normal(frame.age / 10), rng.normal(frame.dose)
    frame["rash"] = np.where(rng.normal(frame.dose) > 3, "yes", "no")
    frame.to_csv(tmp_path / "cohort.csv", index=False, sep=";", decimal=",")
    return tmp_path / "cohort.csv"


def test_an_outcome_with_covariates_and_categories(cohort, run, tmp_path):
    options = "--label", "dose", "--covariates", "age,sex", "--ignore", "site"
    found = json.loads(run("screen", cohort, *options, "--json", "--out", tmp_path / "out")[1])
    features = {row["name"]: row for row in found["features"]}
    assert (found["outcome"], list(features)) == ("ordered", ["response", "rash", "aged"])
    assert (features["response"]["difference"], features["rash"]["difference"]) == ("rises", "more yes")
    assert features["aged"]["pvalue"] > 0.01
    assert "change with the outcome" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("column", ["patient", "code"])
def test_an_identifier_that_repeats_keeps_its_rows_together(column, rng, run, tmp_path):
    patient = np.arange(180) // 3
    frame = pd.DataFrame(rng.normal(rng.normal(size=(60, 40))[patient], 0.1)).add_prefix("g")
    frame["group"], frame[column] = (
        np.array(["a", "b"])[patient % 2],
        patient if column == "patient" else [f"X{k}" for k in patient],
    )
    frame.to_csv(tmp_path / "visits.csv", index=False)
    assert (
        json.loads(run("classify", tmp_path / "visits.csv", "--label", "group", "--json")[1])["error"] > 0.3
    )


def test_a_table_of_words_alone_is_classified(rng, run, tmp_path):
    frame = pd.DataFrame({"left": rng.choice(["on", "off"], 200), "right": rng.choice(["up", "down"], 200)})
    frame["lamp"] = np.where((frame.left == "on") == (frame.right == "up"), "lit", "dark")
    frame.to_csv(tmp_path / "known.csv", index=False)
    frame[["right", "left"]].to_csv(tmp_path / "new.csv", index=False)
    found = json.loads(
        run(
            "classify", tmp_path / "known.csv", "--label", "lamp", "--predict", tmp_path / "new.csv", "--json"
        )[1]
    )
    assert [row["predicted"] for row in found["predictions"]] == frame.lamp.tolist()
    assert (found["features"][0]["feature"], found["features"][0]["partner"]) == ("left", "right")


def test_a_family_is_fitted(cohort, run):
    found = json.loads(run("compare", cohort, "--column", "age", "--reference", "normal", "--json")[1])
    assert (found["parameters"]["loc"], found["pvalue"] < 0.01) == (pytest.approx(50, abs=3), True)


def test_names_may_hold_commas(cohort, run):
    frame = pd.read_csv(cohort, sep=";", decimal=",")
    names = {"age": "age, years", "sex": "sex,reported", "site": "site, town", "aged": "years"}
    frame.rename(columns=names).to_csv(cohort.with_name("commas.csv"), index=False)

    def pvalues(path, age, sex, site):
        options = "--covariates", f"{age},{sex}", "--strata", site, "--ignore", f"rash,{site}", "--json"
        return [
            row["pvalue"]
            for row in json.loads(run("screen", path, "--label", "dose", *options)[1])["features"]
        ]

    expected = pvalues(cohort, "age", "sex", "site")
    assert len(expected) == 2
    assert pvalues(cohort.with_name("commas.csv"), *list(names.values())[:3]) == pytest.approx(expected)


@pytest.mark.parametrize("turned", [False, True])
def test_new_samples_bring_their_categories_either_way_round(turned, rng, run, tmp_path):
    frame = pd.DataFrame({"x": rng.normal(size=90), "y": rng.normal(size=90)}).rename(index="s{}".format)
    frame["switch"], frame["room"] = rng.choice(["on", "off"], 90), rng.choice(["hall", "den"], 90)
    lamp = np.where(frame.switch == "on", "lit", "dark")
    frame.assign(lamp=lamp).to_csv(tmp_path / "known.csv")
    (frame.T if turned else frame).to_csv(tmp_path / "new.csv")
    options = "--label", "lamp", "--ignore", "room", "--predict", tmp_path / "new.csv", "--json"
    found = json.loads(run("classify", tmp_path / "known.csv", *options)[1])
    assert [row["predicted"] for row in found["predictions"]] == lamp.tolist()


def test_columns_of_words_may_share_a_name(rng, run, tmp_path):
    answers = rng.choice(["yes", "no"], (90, 2))
    frame = pd.DataFrame(answers, columns=["answer"] * 2).assign(x=rng.normal(size=90))
    group = np.where(answers[:, 1] == "yes", "keen", "cool")
    frame.assign(group=group).to_csv(known := tmp_path / "known.csv", index=False)
    frame.to_csv(tmp_path / "new.csv", index=False)
    features = json.loads(run("screen", known, "--label", "group", "--json")[1])["features"]
    assert [row["name"] for row in features].count("answer") == 2
    found = json.loads(
        run("classify", known, "--label", "group", "--predict", tmp_path / "new.csv", "--json")[1]
    )
    assert [row["predicted"] for row in found["predictions"]] == group.tolist()
