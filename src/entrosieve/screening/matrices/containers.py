"""Every container of samples by features, as a matrix with names."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, numbers, unmasked
from ...compute.extras import require
from ...compute.logs import recorded_base
from ...compute.names import aligned, index_of_rows
from ...compute.sparse import checked_sparse, is_sparse
from ...compute.stores import is_stored
from ..designs.labels import encode
from .categories import split_frame

MAX_SAMPLES = 2**31 - 1


def is_anndata(X: Any) -> bool:
    return hasattr(X, "obs") and hasattr(X, "var_names")


class Origin(NamedTuple):
    """Which matrix of an AnnData this is, and the base that scanpy recorded if it took logs."""

    layer: str | None = None
    use_raw: bool = False
    log_base: float | None = None


@dataclass(frozen=True)
class Table:
    """A dense, CSR or CSC matrix, its features' names, and the annotations that labels can name."""

    matrix: Any
    features: Array
    annotations: Any = field(default_factory=dict)
    samples: Any = None  # the pandas index that names them, if any does
    origin: Origin = Origin()  # noqa: RUF009
    categories: dict[int, Any] = field(
        default_factory=dict
    )  # series, by the columns of zeros that stand for them
    identifiers: tuple[int, ...] = ()  # the other such columns

    def labels(self, labels: Any, name: str = "the labels") -> Any:
        """Return the annotation that a string names, or the labels given, in the samples' order if they name them."""
        if not isinstance(labels, str):
            return aligned(labels, self.samples, name, "X")
        if labels not in self.annotations:
            known = ", ".join(map(str, self.annotations)) or "none"
            raise ValueError(
                f"there is no column {labels!r} to take labels from; the candidates are: {known}"
            )
        return self.annotations[labels]

    def columns(self, given: Any, name: str) -> list[Any]:
        """Like ``labels`` for one column or several: a list of names, a frame, a dictionary or a matrix."""
        if given is None:
            return []
        if isinstance(given, dict):
            return [self.labels(column, name) for column in given.values()]
        if is_list_of_names(given, self.matrix.shape[0]):
            return [self.labels(column, name) for column in given]
        given = self.labels(as_pandas(given) if hasattr(given, "columns") else given, name)
        if hasattr(given, "columns"):
            return [column for _, column in given.items()]
        if isinstance(given, list | tuple):
            given = np.array(given, object)
        return list(given.T) if np.ndim(given) == 2 else [given]

    def crossed(self, given: Any, name: str) -> Array | None:
        """Number each combination of some columns' labels, with -1 where any is missing."""
        codes = None
        for column in self.columns(given, name):
            own, levels = encode(column, name, self.matrix.shape[0])
            if codes is not None:
                own = encode(
                    np.ma.array(codes * levels.size + own, mask=(codes < 0) | (own < 0)), name, own.size
                )[0]
            codes = own
        return codes

    @property
    def notes(self) -> list[str]:
        names = ", ".join(map(str, self.features[list(self.identifiers)]))
        return [f"Not tested, as identifiers: {names}."] * bool(names)

    def numbered(self, labels: Any, name: str) -> tuple[Array, Array]:
        """Return the number of each sample's label, and the labels."""
        return encode(self.labels(labels, name), name, self.matrix.shape[0])


def is_list_of_names(given: Any, samples: int) -> bool:
    return isinstance(given, list | tuple) and len(given) < samples and all(isinstance(n, str) for n in given)


def as_pandas(frame: Any) -> Any:
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return frame
    import narwhals

    def converted(column: Any) -> Any:
        if column.dtype not in (narwhals.Categorical, narwhals.Enum):
            return column.to_numpy()
        return pd.Categorical(column.to_list())

    other = narwhals.from_native(frame, eager_only=True)
    return pd.DataFrame({column.name: converted(column) for column in other.iter_columns()})


def as_table(
    X: Any, named: tuple[Any, ...] = (), layer: str | None = None, use_raw: bool | None = None
) -> Table:
    """Unpack ``X``. Columns of a data frame that are ``named`` are labels, not features."""
    if is_anndata(X):
        table = _from_anndata(X, layer, use_raw)
    elif layer is not None or use_raw:
        raise ValueError("layer and use_raw apply to AnnData only")
    elif hasattr(X, "annotations"):
        table = Table(_matrix(X.X), X.features, X.annotations, origin=Origin(X.layer, X.use_raw, X.log_base))
    elif hasattr(X, "columns"):
        lists = (each if is_list_of_names(each, len(X)) else [each] for each in named)
        table = _from_frame(as_pandas(X), [name for each in lists for name in each if isinstance(name, str)])
    else:
        matrix = _matrix(X)
        table = Table(matrix, np.arange(matrix.shape[1]))
    samples, features = table.matrix.shape
    if not samples or not features:
        raise ValueError(f"the table is empty: it has {samples} samples and {features} features")
    if samples > MAX_SAMPLES:
        raise ValueError(f"{samples:,} samples is past the limit of {MAX_SAMPLES:,}")
    # Where X has no names of its own, the first labels that do give them to the others.
    indices = map(index_of_rows, (table.annotations, *named))
    return replace(table, samples=next((i for i in indices if i is not None and len(i) == samples), None))


def _matrix(X: Any) -> Any:
    if getattr(X, "attrs", {}).get("encoding-type") in ("csr_matrix", "csc_matrix"):
        X = require("anndata.io", "anndata").sparse_dataset(X)
    if is_stored(X) and len(X.shape) == 2:
        return X
    if not is_sparse(X):
        X = unmasked(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must be (samples, features), but has shape {X.shape}: for one feature, use X[:, None]"
        )
    if X.dtype.kind == "c":
        raise ValueError("X is complex, so it has no order: pass its real part or its magnitude")
    if is_sparse(X):
        return X if checked_sparse(X).format in ("csr", "csc") else X.tocsc()
    return X if X.dtype.kind in "iufb" else numbers(X, "X")


def _from_anndata(data: Any, layer: str | None, use_raw: bool | None) -> Table:
    if layer is not None and use_raw:
        raise ValueError("give layer or use_raw=True, not both")
    if layer is not None and layer not in data.layers:
        raise ValueError(
            f"there is no layer {layer!r}; the layers are: {', '.join(map(str, data.layers)) or 'none'}"
        )
    if use_raw and data.raw is None:
        raise ValueError("use_raw=True, but this AnnData has no .raw")
    use_raw = layer is None and data.raw is not None if use_raw is None else use_raw  # as in scanpy
    source = data.raw if use_raw else data
    matrix = source.X if layer is None else data.layers[layer]
    if matrix is None:
        raise ValueError("this AnnData has no X: name one of its layers with layer=")
    origin = Origin(layer, use_raw, recorded_base(data.uns.get("log1p")))
    return Table(_matrix(matrix), np.array(source.var_names), data.obs, origin=origin)


def _from_frame(frame: Any, named: list[str]) -> Table:
    is_label = frame.columns.isin(named)
    annotations = frame.loc[:, is_label | np.array([kind.kind not in "iufb" for kind in frame.dtypes], bool)]
    for name in named:
        Table(None, np.empty(0), annotations).labels(name)
    plain, categories, identifiers = split_frame(frame.loc[:, ~is_label] if is_label.any() else frame)
    names = np.array(plain.columns)
    return Table(
        frame_values(plain), names, annotations, categories=categories, identifiers=tuple(identifiers)
    )


def frame_values(frame: Any) -> Any:
    import pandas as pd

    kinds = set(frame.dtypes)
    if kinds and all(isinstance(kind, pd.SparseDtype) and kind.fill_value == 0 for kind in kinds):
        return frame.sparse.to_coo().tocsc()
    if len(kinds) == 1 and isinstance(kind := next(iter(kinds)), np.dtype) and kind.kind in "iufb":
        return frame.to_numpy()
    values = frame.to_numpy(float, na_value=np.nan)
    if any(kind.kind in "iu" for kind in kinds):
        # Among floats, integers past 2**53 keep their order only as ranks.
        for position in np.flatnonzero((np.abs(values) >= 2**53).any(axis=0)):
            if (column := frame.iloc[:, position]).dtype.kind in "iu":
                values[:, position] = column.rank().to_numpy(float, na_value=np.nan)
    return values
