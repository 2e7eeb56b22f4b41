"""The result of ``markers``."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...compute.arrays import Array
from ...compute.names import aligned
from ...compute.result import read_only
from ...scores.words import DIRECTIONS, codes_for
from ..findings import Findings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Markers(Findings):
    """Each group against the rest or the ``reference``. Arrays are (groups, features), without the reference.

    Attributes
    ----------
    within, conditions
        Each row's level of ``within``, or None without it, and the group that is compared there. ``groups`` then
        names the levels, with the group added where a level has several rows.
    expressing, expressing_others
        The share of samples above zero on each side.
    """

    reference: Any
    within: Array | None
    conditions: Array
    expressing: Array
    expressing_others: Array
    labels: Array
    samples: Any
    source: Mapping[str, Any]

    @cached_property
    def difference(self) -> Array:
        """How the group differs, in the words of ``Screening.difference``."""
        return self._worded(self.components)

    @cached_property
    def z(self) -> Array:
        """The normal deviate of each p-value, positive where the group is higher."""
        from scipy import special

        signs = np.where(self._shift, self._shift, np.nan_to_num(self.auc - 0.5))
        return read_only(np.copysign(special.ndtri_exp(self.log10_pvalue * np.log(10) - np.log(2)), signs))

    @cached_property
    def _shift(self) -> Array:
        codes = codes_for(self.components[..., : self.tested], self.words)
        return read_only(DIRECTIONS[codes])

    @cached_property
    def ranking(self) -> Array:
        """For each group, the columns from the surest "higher" to the surest "lower"."""
        return read_only(np.lexsort((-self.auc.round(12), -self.z.round(9), -self._shift), axis=-1))

    def summary(self) -> str:
        against = "the rest" if self.reference is None else self.reference
        each = (
            "each"
            if self.within is None or len(set(self.conditions)) > 1
            else f"in each {self.conditions[0]}"
        )
        lines = [f"{self._design()}, {each} against {against}, by {self.test}"]
        for g, name in enumerate(self.groups[:30]):
            sure, parts = self.qvalue[g] <= 0.05, []
            for title, sign in ("highest", 1), ("lowest", -1):
                top = [i for i in self.ranking[g, ::sign][:6] if sure[i] and self._shift[g, i] == sign]
                parts += [f"{title}: {', '.join(self._title(g, i) for i in top)}"] * bool(top)
            lines.append("; ".join([f"{name}: {sure.sum():,} differ at FDR 5%", *parts]))
        return "\n".join([*lines, *self.notes])

    def _title(self, group: int, column: int) -> str:
        level = None if self.levels is None else self.levels[group, column]
        return f"{self.features[column]}{'' if level is None else f' = {level}'}"

    def to_frame(self) -> "pd.DataFrame":
        """Return one row for each group and feature, in the order of ``ranking``."""
        import pandas as pd

        names = (
            "score pvalue log10_pvalue qvalue difference auc log2_fold_change expressing expressing_others"
        )
        columns = {
            "group": np.repeat(self.groups, self.features.size),
            "feature": self.features[self.ranking].ravel(),
        }
        if self.within is not None:
            columns["within"], columns["condition"] = (
                np.repeat(n, self.features.size) for n in (self.within, self.conditions)
            )
        return pd.DataFrame(
            columns | {name: self._ranked(getattr(self, name)).ravel() for name in names.split()}
        )

    def _ranked(self, values: Array) -> Array:
        return np.take_along_axis(values, self.ranking, axis=1)

    def plot(self, ax: "Axes | None" = None, *, top: int = 4) -> "Axes":
        """Draw the top markers of the first twenty groups as dots."""
        from ...plots.features import draw_markers

        shown = list(dict.fromkeys(self.ranking[:20, :top].ravel()))
        return draw_markers(
            ax, self.groups[:20], self.features[shown], self.auc[:20, shown], self.expressing[:20, shown]
        )

    def to_anndata(self, adata: Any, key: str = "rank_genes_groups") -> None:
        """Write into ``adata.uns[key]``, where scanpy's ``rank_genes_groups`` functions look.

        Labels that are not a categorical column of text in ``obs`` are added as ``obs[key + "_groups"]``.
        """
        import pandas as pd

        if adata.n_obs != self.labels.size:
            raise ValueError(
                f"this AnnData has {adata.n_obs:,} cells, but the markers came from {self.labels.size:,}"
            )
        variables = np.array((adata.raw if self.source["use_raw"] else adata).var_names)
        if self.features.dtype.kind not in "iu" and set(self.features) <= set(variables):
            variables = self.features
        elif self.features.dtype.kind not in "iu" or variables.size != self.features.size:
            raise ValueError("this AnnData does not have the features that the markers were found among")
        groups, column = [str(name) for name in self.groups], self.source["groupby"]
        if column not in adata.obs or set(getattr(adata.obs[column].dtype, "categories", ())) != set(
            self.labels
        ):
            column = f"{key}_groups"
            labels = self.labels if self.samples is None else pd.Series(self.labels, self.samples)
            adata.obs[column] = pd.Categorical(
                aligned(labels, adata.obs_names, "the markers' labels", "this AnnData")
            )
        fields = {
            "scores": self.z,
            "pvals": self.pvalue,
            "pvals_adj": self.qvalue,
            "logfoldchanges": self.log2_fold_change,
        }
        ranked = {name: self._ranked(values) for name, values in fields.items()} | {
            "names": variables.astype(object)[self.ranking]
        }
        found: dict[str, Any] = {
            name: np.rec.fromarrays(values, dtype=[(g, values.dtype) for g in groups])
            for name, values in ranked.items()
        }
        # scanpy joins these on the features' names, and HDF5 takes a slash in a column's name for a folder.
        if np.unique(variables).size == variables.size and not any("/" in group for group in groups):
            found["pts"] = pd.DataFrame(self.expressing.T, variables, groups)
            found["pts_rest"] = pd.DataFrame(self.expressing_others.T, variables, groups)
        reference = "rest" if self.reference is None else str(self.reference)
        settings = {
            "groupby": column,
            "reference": reference,
            "method": "entrosieve",
            "corr_method": "benjamini-hochberg",
        }
        adata.uns[key] = found | {"params": dict(self.source) | settings}
