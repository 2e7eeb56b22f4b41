"""Files that hold several curves or samples, and formats' finer points."""

from decimal import Decimal

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import entrosieve as es

from .test_formats import ALV, X, Y, Z, rows


@pytest.fixture
def save(tmp_path):
    def write(text, name="file.txt"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


def test_every_column_is_read_or_listed(save):
    columns = {
        "No": range(24),
        "time": X,
        "Re": Z.real,
        "Im": Z.imag,
        "Mag": abs(Z),
        "gain": 3.0,
        "who": "me",
        "SD": 2 * Y,
    }
    found = es.read(save(pd.DataFrame(columns).to_csv(index=False)), kernel="t2")
    np.testing.assert_allclose([found.curves[0].axis, *(curve.data for curve in found.curves)], [X, Z, 2 * Y])
    assert all(name in str(found) for name in columns)


def test_sweeps_under_repeated_headers_and_rests(save):
    sweep = "Z'\tZ''\tFreq (Hz)\n" + rows(Z.real, Z.imag, X) + "0\t0\t0\n" * 3
    found = es.read(save(f"First\n{sweep}\nSecond\n{sweep}"), kernel="drt")
    np.testing.assert_allclose([[curve.axis, curve.data] for curve in found.curves], [[X, Z]] * 2)
    assert "6 rows at frequency 0" in str(found)


def test_a_sweep_down_and_up_within_one_cycle(save):
    both, z = np.r_[X[::-1], X], np.r_[Z[::-1], 2 * Z]
    header = "EC-Lab ASCII FILE\nfreq/Hz\tRe(Z)/Ohm\t-Im(Z)/Ohm\tcycle number\tnot recorded\tnor this\n"
    down, up = es.read(save(header + rows(both, z.real, -z.imag, 1))).curves
    np.testing.assert_allclose([down.data[::-1], up.data], [Z, 2 * Z])


def test_a_curve_in_any_order_or_in_stages_is_one(save, rng):
    for order in rng.permutation(24), np.r_[12:24, :12]:
        assert es.read(save(rows(X[order], Y[order])), kernel="t2").data.size == 24


def test_picoharps_columns_have_their_own_widths(save):
    header = (
        "#PicoHarp 300  Histogram Data\n#channels per curve\n32\n#ns/channel\n0.004\t0.008\t0.016\n#counts\n"
    )
    found = es.read(save(header + rows(np.arange(24), 0, 50 - np.arange(24))))
    assert [(curve.name, curve.axis[1], curve.data[1]) for curve in found.curves] == [
        ("curve 1", 0.004, 1),
        ("curve 3", 0.016, 49),
    ]
    assert "cut short" in str(found)


def test_alvs_two_kinds_of_correlation_stay_apart(save):
    header = ALV.replace("Angle", 'Mode :\t"A-CH0+1  C-CH0/1+1/0"\nAngle')
    auto, cross = es.read(save(header + rows(X, Y, 3 * Y, Y / 4, Y / 2))).curves
    np.testing.assert_allclose([auto.data, cross.data], [2 * Y, 0.375 * Y])


def test_each_sheet_is_a_curve(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, factor in ("dry", 1), ("wet", 2):
            pd.DataFrame({"time": X, "signal": factor * Y}).to_excel(book, sheet_name=name, index=False)
        pd.DataFrame({"time": X, "ash": Y, "oak": Y}).to_excel(book, sheet_name="wood", index=False)
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="log", index=False)
    found = es.read(tmp_path / "a.xlsx")
    assert ([curve.name for curve in found.curves], "'log'" in str(found)) == (
        ["dry", "wet", "wood ash", "wood oak"],
        True,
    )
    np.testing.assert_allclose(found.curves[1].data, 2 * Y)


def test_a_well_log(save):
    log = pd.DataFrame([Y, 2 * Y, 3 * Y], pd.Index([7000, 7000.5, 7001], name="depth"), X)
    with pytest.raises(ValueError, match="--curves rows"):
        es.read(save(log.to_csv()), kernel="t2")
    last = es.read(save(log.to_csv()), kernel="t2", curves="rows").curves[-1]
    assert last.name == "depth 7001.0"
    np.testing.assert_allclose([last.axis, last.data], [X, 3 * Y])


def test_a_geo_dataset(save):
    subsets = [
        ("well", "GSM1,GSM3", "disease state"),
        ("ill", "GSM2", "disease state"),
        ("old", "GSM1", "age"),
    ]
    text = "^DATABASE = Geo\n^DATASET = GDS1\n" + "".join(
        f"^SUBSET = GDS1_{k}\n!subset_description = {name}\n!subset_sample_id = {members}\n!subset_type = {kind}\n"
        for k, (name, members, kind) in enumerate(subsets)
    )
    text += "^DATASET = GDS1\n!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\tGSM2\tGSM3\tGene title\n"
    text += '1_at\tTP53\t1.5\tnull\t3\ta 5" gene\n2_at\tMYC\t4\t5\t6.5\t\n!dataset_table_end\n'
    found = es.read(save(text, "GDS1.soft"), label="disease state")
    np.testing.assert_array_equal(found.X, [[1.5, 4], [np.nan, 5], [3, 6.5]])
    assert (found.labels.tolist(), found.features.tolist()) == (["well", "ill", "well"], ["1_at", "2_at"])
    assert found.annotations.age.notna().tolist() == [True, False, False]


def test_geos_second_channel(save):
    text = '!Series_title\t"x"\n!Sample_characteristics_ch1\t"tissue: liver"\t"tissue: lung"\n'
    text += '!Sample_characteristics_ch2\t"tissue: pool A"\t"tissue: pool B"\n!series_matrix_table_begin\n'
    found = es.read(save(text + "ID_REF\tG1\tG2\na\t1.5\t2\nb\t3\t4\n!series_matrix_table_end\n"))
    assert found.annotations.to_dict("list") == {
        "tissue": ["liver", "lung"],
        "tissue (ch2)": ["pool A", "pool B"],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4 2 1\n# ill well\n1 1 0 0\n", ["ill", "ill", "well", "well"]),
        ("#numeric\n#dose\n0.5 1 2 4\n", [0.5, 1, 2, 4]),
    ],
)
def test_cls_as_gsea_reads_it(text, expected, save):
    table = save(
        "#1.2\n2\t4\nName\tDescription\ts 1\ts 2\ts 3\ts 4\ng 1\ta long one\t1\t2\t3\t4\ng 2\tna\t5\t6\t7\t8\n",
        "a.gct",
    )
    assert es.read(table, labels=save(text, "b.cls")).labels.tolist() == expected


def test_parquet_folders_indices_and_decimals(tmp_path):
    frame = pd.DataFrame(
        {"patient_id": range(8), "price": [Decimal("1.25") * k for k in range(8)], "g": list("xy") * 4}
    )
    frame.iloc[[0, 1, 2, 5, 7]].to_parquet(tmp_path / "table", partition_cols=["g"])
    found = es.read(tmp_path / "table", label="g")
    assert (found.features.tolist(), sorted(found.X[:, 0])) == (["price"], [0, 1.25, 2.5, 6.25, 8.75])


def test_10x_prefixes_and_genomes(save, tmp_path):
    for prefix, value in ("GSM1_", 1), ("GSM2_", 2):
        io.mmwrite(tmp_path / f"{prefix}matrix.mtx", sparse.coo_array(np.full((2, 3), value)))
        save("e1\tA\ne2\tB\n", f"{prefix}genes.tsv"), save("p\nq\nr\n", f"{prefix}barcodes.tsv")
    assert es.read(tmp_path / "GSM2_matrix.mtx").X.toarray().tolist() == [[2, 2]] * 3
    with pytest.raises(ValueError, match="name one of GSM1_matrix"):
        es.read(tmp_path)
    with h5py.File(tmp_path / "two.h5", "w") as file:
        for genome, barcodes in ("hg19", [b"p", b"q"]), ("mm10", [b"q", b"r"]):
            fields = {
                "data": [3, 4],
                "indices": [0, 0],
                "indptr": [0, 1, 2],
                "shape": [1, 2],
                "barcodes": barcodes,
            }
            for name, values in (fields | {"gene_names": [f"{genome}_A".encode()]}).items():
                file[f"{genome}/{name}"] = values
    found = es.read(tmp_path / "two.h5")
    assert (found.X.toarray().tolist(), list(found.names)) == ([[3, 0], [4, 3], [0, 4]], ["p", "q", "r"])


@pytest.mark.parametrize("order", ["A re,B re,A im,B im,A sd,B sd", "A sd,A im,A re,B re,B sd,B im"])
def test_parts_and_errors_go_with_the_signal_that_they_name(order, save):
    columns = {"A re": Y, "A im": Y / 2, "A sd": 0.01 + X / 1e5, "B re": 3 * Y, "B im": Y / 3, "B sd": 0.02}
    a, b = es.read(
        save(
            pd.DataFrame({"time": X} | {name: columns[name] for name in order.split(",")}).to_csv(index=False)
        )
    ).curves
    np.testing.assert_allclose(
        [a.data, b.data, a.sigma, b.sigma], [Y + 0.5j * Y, 3 * Y + 1j * Y / 3, 0.01 + X / 1e5, [0.02] * 24]
    )


def test_a_modulus_in_kilohms_and_a_negative_phase(save):
    frame = pd.DataFrame(
        {"Index": range(24), "Frequency (Hz)": X, "Z (kOhm)": abs(Z), "-Phase (°)": -np.angle(Z, deg=True)}
    )
    for columns in None, ["2", "3+4"]:
        np.testing.assert_allclose(
            es.read(save(frame.to_csv(index=False)), kernel="drt", columns=columns).data, 1000 * Z
        )


@pytest.mark.parametrize("by", ["time", "sample"])
def test_a_long_table_is_split_by_its_words(by, save):
    frame = pd.DataFrame({"time": np.r_[X, X], "sample": ["oil"] * 24 + ["water"] * 24, "y": np.r_[Y, 2 * Y]})
    oil, water = es.read(save(frame.sort_values(by, kind="stable").to_csv(index=False)), kernel="t2").curves
    assert (oil.name, water.name) == ("oil", "water")
    np.testing.assert_allclose([oil.data, water.data, water.axis], [Y, 2 * Y, X])


def test_rows_keep_their_names_and_their_unit(save):
    path = save(
        pd.DataFrame(
            [Y, 2 * Y, 3 * Y, 4 * Y], pd.Index(["ctl", "01", "20", "30"], name="time (ms)"), X
        ).to_csv()
    )
    with pytest.raises(ValueError, match="--curves rows"):
        es.read(path, kernel="t2")
    curves = es.read(path, curves="rows").curves
    assert [(curve.name, curve.unit) for curve in curves] == [
        (name, "ms") for name in ("ctl", "01", "20", "30")
    ]
    np.testing.assert_allclose([curves[0].axis, curves[0].data], [X, Y])


def test_a_row_of_settings_under_the_names(save):
    curves = es.read(save("time (ms)\toil\twater\ntemp\t25\t30\n" + rows(X, Y, 2 * Y)), kernel="t2").curves
    assert [(curve.name, curve.unit) for curve in curves] == [("oil 25", "ms"), ("water 30", "ms")]


def test_a_long_table_keeps_its_names_beside_rests(save):
    sweep = pd.DataFrame({"freq": [*X, 0], "Z'": [*Z.real, 0], "Z''": [*Z.imag, 0], "who": "me"})
    table = pd.concat([sweep.assign(cell="new"), sweep.assign(cell="aged")])
    found = es.read(save(table.to_csv(index=False)), kernel="drt")
    assert [curve.name for curve in found.curves] == ["new", "aged"]
    np.testing.assert_allclose([curve.data for curve in found.curves], [Z, Z])
    assert ("'who' is text" in str(found), "'cell' is text" in str(found)) == (True, False)


def test_the_gaps_of_a_later_cycle_are_noted(save):
    header = "EC-Lab ASCII FILE\nfreq/Hz\tRe(Z)/Ohm\t-Im(Z)/Ohm\tcycle number\n"
    cycles = rows(X, Z.real, -Z.imag, 1) + rows(X, np.where(X[5] == X, np.nan, Z.real), -Z.imag, 2)
    assert "cells of cycle 2 were left out" in str(es.read(save(header + cycles)))


def test_partitions_keep_their_leading_zeros(tmp_path):
    frame = pd.DataFrame(
        {"x": np.arange(6.0), "site": ["01", "1", "10"] * 2, "year": [2020] * 3 + [2021] * 3}
    )
    frame.to_parquet(tmp_path / "table", partition_cols=["site", "year"])
    found = es.read(tmp_path / "table", label="site")
    order = np.argsort(found.X[:, 0])
    assert found.annotations.iloc[order].to_dict("list") == frame[["site", "year"]].to_dict("list")


@pytest.mark.parametrize("start", ["100", "100;250"])
@pytest.mark.parametrize("labels", ["sample,group\ns1,a\ns2,a\ns3,b\ns4,b\n", "a\na\nb\nb\n"])
def test_where_a_gene_lies_is_not_a_sample(start, labels, save):
    genes = [
        f"g{k}\t{'X' if k == 3 else 1}\t{start if k == 2 else k}\t900\t+\t800\t{k}\t1\t2\t3" for k in range(9)
    ]
    header = "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ts1\ts2\ts3\ts4\n"
    found = es.read(save(header + "\n".join(genes)), labels=save(labels, "labels.csv"))
    assert (found.X.shape, found.labels.to_dict()) == ((4, 9), {"s1": "a", "s2": "a", "s3": "b", "s4": "b"})
    assert "Length (not samples)" in str(found)


def test_samples_may_be_called_start_and_end(save):
    found = es.read(save("gene,start,middle,end\na,1,2,3\nb,4,5,6\nc,7,8,9\n"), features="rows")
    assert found.names.tolist() == ["start", "middle", "end"]


def test_rows_with_thousands_are_not_taken_for_a_title(save):
    frequencies = np.geomspace(1e4, 1, 12).round(1)
    lines = [f'"{f:,.1f}",{k}.5,-1.5,new' for k, f in enumerate(frequencies)]
    found = es.read(save("\n".join(["freq,Z',Z'',cell", *lines])), kernel="drt")
    np.testing.assert_allclose(found.axis, frequencies)


def test_a_sheet_of_numbers_as_text_is_read(tmp_path):
    curve = pd.DataFrame({"time": X, "signal": Y})
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        curve.to_excel(book, sheet_name="typed", index=False)
        curve.astype(str).to_excel(book, sheet_name="pasted", index=False)
    found = es.read(tmp_path / "book.xlsx", kernel="t2").curves
    assert [each.name for each in found] == ["typed", "pasted"]
    np.testing.assert_allclose(found[1].data, Y)
