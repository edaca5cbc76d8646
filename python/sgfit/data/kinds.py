"""The axes that users can choose for a column, in place of the default."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sgfit.data.schema import MOST_CATEGORIES, Feature, label_key

UNTRAINED = 1e-6
"""The frequency, as a share of the rarest, of a category that only the taxonomy knows."""


@dataclass(frozen=True)
class Steps:
    """Piecewise constant functions of a column (Haar's), for effects that jump.

    Parameters
    ----------
    edges : sequence, optional
        The values at which a new step begins. By default up to 1,023 quantiles of the column.
    """

    edges: Sequence[Any] | None = None


@dataclass(frozen=True)
class Knots:
    """Piecewise linear functions of a column that bend only at the given values.

    Parameters
    ----------
    values : sequence
        The column's least and greatest value are added if they lie beyond these.
    """

    values: Sequence[Any]


@dataclass(frozen=True)
class Taxonomy:
    """Categories that refine along a hierarchy, so that a rare one borrows from its relatives.

    Parameters
    ----------
    parents : dict
        For each category its ancestors, the broadest first: ``{"Lyon": ("France", "Rhône")}``.
        One that training never saw gets the effect of its nearest known ancestor.
    """

    parents: Mapping[Hashable, Any]

    def paths(self, feature: Feature) -> list[tuple[str, ...]]:
        """Each category's ancestors and then itself, in paths of one length; missing is apart."""
        lines = {
            label_key(label): [
                str(label_key(a)) for a in (line if isinstance(line, tuple | list) else [line])
            ]
            for label, line in self.parents.items()
        }
        keys = [label_key(label) for label in feature.categories]
        if lacking := [key for key in keys if key is not None and key not in lines]:
            raise ValueError(f"the taxonomy of column {feature.name!r} lacks {lacking[:10]}")
        length = max(map(len, lines.values()), default=0)
        paths = (lines.get(key, ["\0"]) for key in keys)
        return [
            (*path, *[""] * (length - len(path)), key or "")
            for path, key in zip(paths, keys, strict=True)
        ]

    def arrange(self, feature: Feature) -> Feature:
        """The feature with all of the taxonomy's categories, relatives together."""
        seen = set(map(label_key, feature.categories))
        others = tuple(label for label in self.parents if label_key(label) not in seen)
        if len(seen) + len(others) > MOST_CATEGORIES:
            raise ValueError(
                f"the taxonomy of {feature.name!r} has more than {MOST_CATEGORIES:,} categories"
            )
        labels = feature.categories + others
        shares = feature.frequencies + (UNTRAINED * min(feature.frequencies, default=1),) * len(
            others
        )
        paths = self.paths(replace(feature, categories=labels))
        order = sorted(range(len(paths)), key=paths.__getitem__)
        labels, shares = tuple(labels[k] for k in order), tuple(shares[k] for k in order)
        return replace(feature, categories=labels, frequencies=shares)


AxisKind = Steps | Knots | Taxonomy
