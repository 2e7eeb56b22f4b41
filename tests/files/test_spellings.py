"""Files as people save them give the clean file's result, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

import entrosieve as es

TIME = np.arange(1, 31) * 0.25
SIGNAL = (1500 * np.exp(-TIME / 3)).round(3)
CURVE = "time (ms),signal\n" + "".join(f"{t},{y}\n" for t, y in zip(TIME, SIGNAL, strict=True))
VALUES = np.random.default_rng(0).lognormal(2, 1, (12, 3)).round(2)
GROUPS, NAMES = ["tumor", "normal"] * 6, [f"s-{i}" for i in range(12)]
FRAME = pd.DataFrame(VALUES, NAMES, ["a", "b", "c"])
TABLE = FRAME.assign(group=GROUPS).to_csv(index=False)


def lines(change):
    return lambda text: "\n".join(map(change, text.splitlines())) + "\n"


SPELLINGS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "runs of spaces": lines(lambda line: "  " + line.replace(",", "    ")),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quoted": lines(lambda line: '"' + line.replace(",", '","') + '"'),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows": lambda text: f"Probe 5 µl at 20 °C\n{text}".replace("\n", "\r\n").encode("cp1252"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "title": lambda text: f"Run 12, second try\n\n{text}",
    "padded title": lambda text: "Run 12" + "," * text.split("\n")[0].count(",") + f"\n{text}",
    "units row": lambda text: text.replace(
        "\n", "\n" + ",".join(["ms", *["a.u."] * text.split("\n")[0].count(",")]) + "\n", 1
    ),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "empty columns": lines(lambda line: "," + line.replace(",", ",,")),
    "trailing separators": lines(lambda line: line + ","),
    "upper case": str.upper,
    "comments and a footer": lambda text: f"# made by hand\n{text}\nExported by the lab\n",
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="file.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_curve(spelling, save):
    (curve,) = es.read(save(SPELLINGS[spelling](CURVE)), kernel="t2").curves
    np.testing.assert_allclose([curve.axis, curve.data], [TIME, SIGNAL])
    assert curve.unit == "ms"


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table(spelling, save):
    table = es.read(save(SPELLINGS[spelling](TABLE)), label="group")
    np.testing.assert_allclose(table.X, VALUES)
    assert ([name.lower() for name in table.features], table.labels.str.lower().tolist()) == (
        ["a", "b", "c"],
        GROUPS,
    )


def test_the_kind_of_file_is_found(save):
    assert es.read(save(CURVE)).data.size == 30
    assert es.read(save(gzip.compress(TABLE.encode()), "t.csv.gz")).label == "group"


def test_curves_of_different_lengths_side_by_side(save):
    short = pd.DataFrame({"t": TIME[:20] * 2, "y": SIGNAL[:20]})
    both = pd.concat([short, pd.DataFrame({"t": TIME, "z": SIGNAL})], axis=1)
    for header in True, False:
        first, second = es.read(save(both.to_csv(index=False, header=header)), kernel="t2").curves
        np.testing.assert_allclose([first.axis, first.data], short.T)
        np.testing.assert_allclose([second.axis, second.data], [TIME, SIGNAL])


def test_trailing_blocks_errors_and_complex_columns(save):
    assert es.read(save(CURVE + "\nCount rate\n" + "".join(f"{k},7\n" for k in range(60)))).data.size == 30
    frame = pd.DataFrame({"time": TIME, "Real": SIGNAL, "Imag": SIGNAL / 2, "sigma": 0.1})
    (curve,) = es.read(save(frame.to_csv(index=False))).curves
    np.testing.assert_allclose([curve.data, curve.sigma], [SIGNAL * (1 + 0.5j), [0.1] * 30])
    bare = save(frame.iloc[:, :3].to_csv(index=False, header=False))
    with pytest.raises(ValueError, match="--columns"):
        es.read(bare, kernel="t2")
    assert len(es.read(bare, columns=[1, 2, 3]).curves) == 2
    np.testing.assert_allclose(es.read(bare, columns=["1", "2+3"]).data, curve.data)


@pytest.mark.parametrize("options", [{}, {"index_label": False}, {"index_label": "gene", "sep": "\t"}])
@pytest.mark.parametrize("header", [True, False])
def test_features_in_rows_with_labels_matched_by_name(options, header, save):
    labels = pd.Series(GROUPS, [name.replace("-", ".") for name in NAMES], name="group")[::-1]
    table = es.read(save(FRAME.T.to_csv(**options)), labels=save(labels.to_csv(header=header), "labels.csv"))
    np.testing.assert_allclose(table.X, VALUES)
    assert (table.features.tolist(), table.labels.tolist()) == (["a", "b", "c"], GROUPS)


def test_labels_in_a_row_and_in_mixed_case(save):
    groups = ["Tumor", "normal.", *GROUPS[2:]]
    table = es.read(save(FRAME.assign(group=groups).T.iloc[[3, 0, 1, 2]].to_csv()), label="Group")
    np.testing.assert_allclose(table.X, VALUES)
    assert table.labels.tolist() == GROUPS
    assert (
        es.read(save(FRAME.assign(group=["AA", "Aa", "aa"] * 4).to_csv()), label="group").labels.nunique()
        == 3
    )


def test_a_row_of_totals_and_a_column_of_numbers_for_ids(save):
    frame = FRAME.assign(group=GROUPS).set_axis(range(12))
    frame.loc["Total"] = [*VALUES.sum(axis=0), None]
    np.testing.assert_allclose(es.read(save(frame.to_csv(index_label="ID")), label="group").X, VALUES)


def test_one_column_with_decimal_commas(save):
    text = FRAME[["a"]].to_csv(index=False).replace(".", ",")
    np.testing.assert_allclose(es.read(save(text), kind="table").X, VALUES[:, :1])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CURVE.replace(f"{SIGNAL[4]}", "oops"), {"kernel": "t2"}, "row 6, column 'signal' holds 'oops'"),
        (CURVE.replace("\n1.25,", "\nx,"), {"kernel": "t2"}, "row 6, column 'time'"),
        (CURVE.replace("\n0.25,", "\n#DIV/0!,"), {"kernel": "t2"}, "row 2, column 'time'"),
        (CURVE.replace("\n7.5,", "\nend,"), {"kernel": "t2"}, "row 31, column 'time'"),
        (CURVE.replace("\n1.25,", "\npause,pause\n1.25,"), {"kernel": "t2"}, "row 6"),
        (TABLE.replace(f"{VALUES[3, 1]}", "<0.1"), {"label": "group"}, "row 5, column 'b' holds '<0.1'"),
        (TABLE.replace(f"{VALUES[3, 1]}", "#DIV/0!"), {"label": "b"}, "'#DIV/0!' among its numbers"),
        ("g,a,b\nx,1,(1.5)\ny,2,(2.5)\nx,3,0.5\n", {"label": "g"}, "row 2, column 'b'"),
        (TABLE, {"label": "gruop"}, "did you mean 'group'"),
        (TABLE[:-12], {"label": "group"}, "cut short"),
        ("a\tb\tg\n1\t1,200\tx\n2\t950\ty\n3\t12,400\tx\n", {"label": "g"}, "--decimal"),
        ("x\n#DIV/0!\n1.5\n2.5\n3.5\n", {"kind": "table"}, "row 2"),
        ("a,b,group\n", {"label": "group"}, "empty"),
        ("", {}, "empty"),
    ],
)
def test_what_cannot_be_read_is_named(text, options, message, save):
    with pytest.raises(ValueError, match=message):
        es.read(save(text), **options)


@pytest.mark.parametrize(
    "names", [("A", "B", "C"), ("Sample T", "Sample F"), ("X (V)", "Y (V)"), ("Z1", "Z2")]
)
def test_samples_may_be_named_like_axes(names, save, rng):
    frame = pd.DataFrame({"Time": TIME} | {name: rng.normal(SIGNAL, 40) for name in names})
    curves = es.read(save(frame.to_csv(index=False)), kernel="t2").curves
    np.testing.assert_allclose([curves[-1].axis, *(curve.data for curve in curves)], frame.T)


def test_a_list_of_delays_after_a_counter_and_a_bode_table(save):
    delays = np.array([10, 50, 100, 250, 500, 1000, 2000, 5000])
    frame = pd.DataFrame({"No": range(1, 9), "vd": delays, "Integral": 1 - 2 * np.exp(-delays / 400)})
    np.testing.assert_array_equal(es.read(save(frame.to_csv(index=False)), kernel="t1").axis, delays)
    z = 3 + 5 / (1 + 1j * TIME)
    frame = pd.DataFrame({"Frequency": TIME, "|Z|": np.abs(z), "Phase (deg)": np.angle(z, deg=True)})
    np.testing.assert_allclose(es.read(save(frame.to_csv(index=False)), kernel="drt").data, z)


@pytest.mark.parametrize("groups", [["1.1", "1.10", "2"], ["01", "02", "10"]])
def test_labels_and_ids_that_look_like_numbers(groups, save):
    table = es.read(
        save(FRAME.assign(group=groups * 4, patient_id=range(12)).to_csv(index=False)), label="group"
    )
    assert (table.labels.tolist(), table.features.tolist()) == (groups * 4, ["a", "b", "c"])
    np.testing.assert_allclose(es.read(save(FRAME[:1].to_csv()), kind="table").X, VALUES[:1])
    with pytest.raises(ValueError, match="--decimal"):
        es.read(save('id,v\np0,"8,125"\np1,"7,300"\np2,"9,000"\n'), kind="table")


@pytest.mark.parametrize("export", [True, False])
def test_the_layout_accounts_for_every_line(export):
    from entrosieve.files.text.dialect import Delimited
    from entrosieve.files.text.layout import find_layout
    from entrosieve.files.text.lines import Lines

    rows = [f"{k}.5,{k},7" for k in range(12)]
    lines = [
        "Run 4 of the study",
        "",
        "t,a,b",
        "(s),(V),(V)",
        *rows[:6],
        "# paused",
        "t,a,b",
        *rows[6:],
        "Total,66,84",
    ]
    layout = find_layout(Delimited.of(Lines.of("\n".join(lines))), export=export)
    assert (layout.header, layout.units, [lines[row] for row in layout.body]) == (
        ["t", "a", "b"],
        ["s", "V", "V"],
        rows,
    )
    assert sorted(row for ignored in layout.ignored.values() for row in ignored) == [0, 10, 11, 18]
