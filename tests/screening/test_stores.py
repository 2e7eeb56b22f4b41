"""Data on disk and in Dask give the in-memory answer."""

import json
import os
import signal
import threading
import time

import anndata
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from distributed import Client, LocalCluster
from scipy import sparse

import entrosieve as es
from benchmarks.batches import KERNEL, two_pools
from entrosieve.compute import cluster
from entrosieve.screening.matrices import bands

# Dask and Zarr warn about their own dependencies, and leave sockets for the collector.
pytestmark = pytest.mark.filterwarnings("ignore")
LABELS = np.arange(90) % 3
X = (
    np.random.default_rng(0)
    .poisson(np.geomspace(0.1, 5, 14) * (1 + LABELS[:, None] * (np.arange(14) % 2)))
    .astype(float)
)


def assert_as_in_memory(matrix, labels=LABELS):
    for job, options in (
        (es.screen, {}),
        (es.markers, {"normalize": True}),
        (es.markers, {"replicates": np.arange(90) // 9}),
    ):
        ours, expected = job(matrix, labels, **options), job(X, LABELS, **options)
        np.testing.assert_allclose(ours.qvalue, expected.qvalue, rtol=1e-9)
        np.testing.assert_allclose(ours.components, expected.components, atol=1e-12)


@pytest.fixture
def cells():
    return anndata.AnnData(
        X, pd.DataFrame({"group": pd.Categorical(LABELS.astype(str))}, np.arange(90).astype(str))
    )


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_matrix, np.array])
def test_backed_and_zarr(container, cells, tmp_path, monkeypatch):
    monkeypatch.setattr(bands, "BAND_VALUES", 150)
    cells.X = container(X)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    cells.write_zarr(tmp_path / "cells.zarr")
    assert_as_in_memory(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"), "group")
    assert_as_in_memory(zarr.open_group(str(tmp_path / "cells.zarr"), mode="r")["X"])
    assert_as_in_memory(es.read(tmp_path / "cells.zarr"), "group")
    assert_as_in_memory(es.read(tmp_path / "cells.h5ad", lazy=True), "group")


@pytest.mark.parametrize("chunks", [(1, 14), (90, 1), (25, 4)])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_any_chunks(chunks, kind):
    assert_as_in_memory(da.from_array(X, chunks).map_blocks(kind))


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster(client, cells, run, tmp_path):
    assert_as_in_memory(da.from_array(X, (20, 5)).map_blocks(sparse.csr_array))
    data = two_pools(12)[0].reshape(3, 4, 48)
    for job in es.invert, es.select:
        np.testing.assert_allclose(
            job(KERNEL, da.from_array(data, (1, 3, 1))).distribution,
            job(KERNEL, data).distribution,
            atol=1e-7,
        )
    cells.write_h5ad(tmp_path / "cells.h5ad")
    np.save(tmp_path / "stack.npy", data)
    for arguments in (
        ["markers", tmp_path / "cells.h5ad"],
        ["select", tmp_path / "stack.npy", "--kernel", "t2", "--spacing", 10],
    ):
        local, remote = (
            json.loads(run(*arguments, "--json", *more)[1])
            for more in ([], ["--scheduler", client.scheduler.address])
        )
        assert local == remote


def test_losing_a_worker_changes_nothing(client):
    def slowly(block):
        time.sleep(0.1)
        return block

    before = client.run(os.getpid)
    killer = threading.Timer(0.8, os.kill, (next(iter(before.values())), signal.SIGKILL))
    killer.start()
    found = es.screen(da.from_array(X, (3, 14)).map_blocks(slowly, meta=X[:0]), LABELS)
    killer.join()
    np.testing.assert_array_equal(found.qvalue, es.screen(X, LABELS).qvalue)
    assert client.run(os.getpid) != before


@pytest.fixture
def unstaffed():
    settings = {
        "n_workers": 0,
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as local, Client(local.scheduler_address, timeout=2) as client:
        yield local, client


def test_a_cluster_without_workers_is_named(unstaffed, monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_PATIENCE", 0.5)
    with pytest.raises(ConnectionError, match="no workers"):
        es.screen(da.from_array(X, (30, 14)), LABELS)


def test_a_lost_scheduler_is_named(unstaffed):
    threading.Timer(1, unstaffed[0].close).start()
    for _ in range(2):  # during the work, and before it
        with pytest.raises(ConnectionError, match="was lost"):
            es.invert(KERNEL, da.from_array(two_pools(4)[0]))


def test_a_damaged_chunk_is_named(cells, run, tmp_path):
    def damage(folder):
        chunk = next(p for p in sorted(folder.rglob("*")) if p.is_file() and p.name[0].isdigit())
        chunk.write_bytes(chunk.read_bytes()[:20])

    zarr.save_array(str(tmp_path / "stack.zarr"), two_pools(6)[0])
    cells.write_zarr(tmp_path / "cells.zarr")
    damage(tmp_path / "stack.zarr")
    damage(tmp_path / "cells.zarr/X")
    stack, table = zarr.open(str(tmp_path / "stack.zarr")), zarr.open(str(tmp_path / "cells.zarr/X"))
    for wrap in (lambda array: array), da.from_zarr:
        with pytest.raises(ValueError, match="damaged"):
            es.select(KERNEL, wrap(stack))
        with pytest.raises(ValueError, match="damaged"):
            es.screen(wrap(table), LABELS)
    for arguments in (
        ["markers", tmp_path / "cells.zarr"],
        ["invert", tmp_path / "stack.zarr", "--kernel", "t2", "--spacing", 10],
    ):
        status, _, err = run(*arguments)
        assert (status, err.count("\n"), "damaged" in err) == (1, 1, True)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("part", ["indices", "indptr"])
def test_a_stored_sparse_matrix_with_a_bad_index_is_refused(container, part, cells, tmp_path):
    cells.X = container(X)
    cells.write_zarr(path := tmp_path / "cells.zarr")
    zarr.open_group(str(path), mode="r+", use_consolidated=False)["X"][part][5] = 10**6
    for opened in (
        lambda: zarr.open_group(str(path))["X"],
        lambda: es.read(path),
        lambda: es.read(path, lazy=True),
    ):
        with pytest.raises(ValueError, match="damaged"):
            es.screen(opened(), LABELS)


def test_masked_dask_arrays_keep_their_mask(rng):
    masked = np.ma.array(X, mask=rng.random(X.shape) < 0.3)
    lazy, expected = da.from_array(masked, (20, 5), asarray=False), masked.filled(np.nan)
    np.testing.assert_allclose(es.screen(lazy, LABELS).pvalue, es.screen(expected, LABELS).pvalue)
    np.testing.assert_array_equal(es.mid_ranks(lazy[:, -1]), es.mid_ranks(expected[:, -1]))
    curves = np.ma.array(two_pools(3)[0])
    curves[1, 7] = np.ma.masked
    for stack in da.from_array(curves, asarray=False), list(curves):
        assert es.select(KERNEL, stack).status.tolist() == ["fitted", "not finite", "fitted"]
