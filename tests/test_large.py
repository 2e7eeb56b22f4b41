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
from entrosieve.screening import bands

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
