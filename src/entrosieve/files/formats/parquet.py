"""Parquet files, and folders of them that are partitioned as "name=value"."""

import re
from pathlib import Path
from typing import Any

from ...compute.extras import require

PADDED = re.compile(r"([^/=]+)=-?0\d+/")


def is_folder(path: Path) -> bool:
    """Say whether Parquet files lie here, or under any depth of partitions."""
    return any(path.glob("*.parquet")) or any(map(is_folder, path.glob("*=*/")))


def _partitioning(dataset: Any) -> Any:
    """Return how to read the folders' names. Arrow alone would take "01" for 1."""
    padded = {name for file in dataset.files for name in PADDED.findall(file)}
    if not padded or dataset.partitioning is None:
        return "hive"
    import pyarrow
    from pyarrow.dataset import HivePartitioning

    words = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    keys = [key.with_type(words) if key.name in padded else key for key in dataset.partitioning.schema]
    return HivePartitioning.discover(schema=pyarrow.schema(keys))


def read_frame(path: Path) -> Any:
    parquet = require("pyarrow.parquet", "parquet")
    try:
        dataset = parquet.ParquetDataset(path)
        if len({frozenset(part.physical_schema.names) for part in dataset.fragments}) > 1:
            raise ValueError("its files do not all have the same columns: read them one at a time")
        return parquet.read_table(
            path, partitioning=_partitioning(dataset) if path.is_dir() else "hive"
        ).to_pandas()
    except (KeyError, NotImplementedError, OSError, TypeError) as error:
        raise ValueError(f"this is not a whole Parquet file ({error})") from None
