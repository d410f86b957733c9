"""Find the rows that belong to one patient, by an identifier or by their similarity."""

from collections.abc import Container, Sequence

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.spatial import KDTree

from ...arrays import Floats, Ints
from ..parsing.numbers import match_regex
from ..table import Table
from .case_control import are_matched_sets
from .identifiers import MIN_IDENTIFIERS, could_be_code, has_patient_name, make_row_keys
from .similarity import RowComparer, Similarity

MAX_COMPARED_COLUMNS = 64
MAX_ROWS_PER_PATIENT = 50  # Unless most columns agree.
MAX_KEY_CANDIDATES = 6
MAX_KEY_COLUMNS = 4
MIN_KEY_AGREEMENT = 0.97
# Neighbours are sought in the columns whose values seldom match, and confirmed in the others.
MAX_MATCH_RATE = 0.08
MIN_DIMENSIONS, MAX_DIMENSIONS = 4, 24
MAX_SEARCHED_ROWS = 200_000
PROBE_COUNT = 256
MIN_GAP_RATIO = 1.5
MIN_ISOLATED_FRACTION = 0.1
MIN_CONFIRMING_EXCESS = 0.5


class PatientFinder:
    def __init__(self, table: Table, names: Sequence[str], rows: Ints, y: Ints | None) -> None:
        """Compare `rows` of `table` on the columns `names`, and on `y`."""
        self._table, self._rows, self._names = table, rows, list(names[:MAX_COMPARED_COLUMNS])
        self._other_names = names[MAX_COMPARED_COLUMNS:]
        columns = [table.get_values(name)[rows] for name in self._names]
        # The outcome is the last column.
        columns.append(np.zeros(len(rows)) if y is None else y.astype(float))
        self._comparer = RowComparer(np.array(columns).T)

    def find_identifier_keys(self, identifiers: Sequence[str]) -> tuple[str, Ints] | None:
        """Return the identifier that repeats for a patient, and each table row's key."""
        table = self._table
        for name in sorted(
            identifiers, key=lambda n: ("name" in n.lower(), not has_patient_name(n))
        ):
            keys = make_row_keys(table, name)
            key_count = len(pd.unique(keys))
            if key_count == table.row_count:
                if table.get_column(name).kind == "number":
                    continue
                keys = make_row_keys(table, name, strip_suffix=True)  # S01_1, S01_2 and so on.
            elif has_patient_name(name) and key_count >= MIN_IDENTIFIERS:
                return name, keys
            if match_regex(table.get_cells(name).arrow_texts, r"\S+ \S+ \S").any():
                continue  # Free text.
            similarity = self._compare_keys(keys[self._rows], [])
            if similarity and self._is_one_patient(similarity, keys[self._rows], 1):
                return name, keys
        return None

    def find_code_keys(self, ignored: Container[str]) -> tuple[str, Ints] | None:
        """Like `find_identifier_keys`, for a column that only its repeats show to be a code."""
        names = [
            name
            for name in (*self._names, *self._other_names[-MAX_COMPARED_COLUMNS:])
            if name not in ignored
            and could_be_code(self._table.get_column(name), self._table.get_values(name))
        ]
        names.sort(key=lambda name: -len(pd.unique(self._table.get_values(name))))
        for name in names[:MAX_KEY_CANDIDATES]:
            keys = self._table.get_values(name)[self._rows]
            similarity = self._compare_keys(
                keys, [self._names.index(name)] if name in self._names else []
            )
            # Two patients can share a measurement, but not an identifier.
            if (
                similarity
                and (similarity.agreement[similarity.is_constant] >= 0.995).any()
                and self._is_one_patient(similarity, keys, 2)
            ):
                return name, make_row_keys(self._table, name)
        return None

    def group_similar_rows(self) -> Ints:
        """Return one label per compared row; near-identical rows share a label."""
        groups = self._group_neighbours()
        if (np.bincount(groups)[groups] > 1).mean() > 0.9:
            return groups
        return merge_groups(groups, self._group_by_constant_columns())

    def _compare_keys(self, keys: Floats | Ints, key_indices: list[int]) -> Similarity | None:
        if not MIN_IDENTIFIERS <= len(pd.unique(keys)) < len(keys):
            return None
        return self._comparer.compare_keys(keys, key_indices)

    def _is_one_patient(
        self, similarity: Similarity, keys: Floats | Ints, min_constant: float
    ) -> bool:
        """`min_constant` columns that are constant within small groups are also enough."""
        is_similar, is_constant = similarity.is_similar, similarity.is_constant
        y = self._comparer.values[:, -1]
        if is_similar.any() and are_matched_sets(keys, y == (y.mean() <= 0.5)):
            # Cases and controls share the few factors that they were matched on.
            return bool(is_similar.mean() > 0.75 and is_constant.sum() > 3)
        is_small = len(keys) <= MAX_ROWS_PER_PATIENT * len(pd.unique(keys))
        if is_small and is_constant.sum() >= min_constant:
            return True
        is_alike = is_constant[-1] or is_similar.mean() > 0.5
        return bool(is_alike and is_similar.sum() >= 2 and (is_constant.any() or min_constant == 1))

    def _group_by_constant_columns(self) -> Ints:
        """Build a key from the columns, such as age and height, that a patient's rows share."""
        comparer, row_count = self._comparer, len(self._rows)
        # A column that is repeated with its patient has few values that occur only once.
        order = np.argsort(comparer.singleton_fractions[:-1], kind="stable")
        for first_index in order[comparer.match_rates[order] < MAX_MATCH_RATE][
            :MAX_KEY_CANDIDATES
        ].tolist():
            indices = [first_index]
            while len(indices) <= MAX_KEY_COLUMNS:
                keys = _combine_keys(comparer.values[:, indices])
                if not (similarity := self._compare_keys(keys, indices)):
                    break
                if self._is_one_patient(similarity, keys, np.inf):
                    is_shared = similarity.is_constant & (similarity.agreement >= MIN_KEY_AGREEMENT)
                    # Separate patients who match by chance. The outcome must not define groups.
                    shared = np.nan_to_num(
                        comparer.values[:, np.flatnonzero(is_shared[:-1])], nan=-1
                    )
                    keys = _combine_keys(np.column_stack([keys, shared]))
                    return pd.factorize(np.where(np.isnan(keys), -1 - np.arange(row_count), keys))[
                        0
                    ]
                if similarity.excess[:-1].max() < 0.1:
                    break
                indices.append(int(similarity.excess[:-1].argmax()))
        return np.arange(row_count)

    def _group_neighbours(self) -> Ints:
        """Group rows that are much closer to each other than to any other row."""
        comparer, singletons = self._comparer, np.arange(len(self._rows))
        order = np.argsort(comparer.match_rates[:-1], kind="stable")
        indices = order[comparer.match_rates[order] < MAX_MATCH_RATE][:MAX_DIMENSIONS]
        if len(indices) < MIN_DIMENSIONS or len(singletons) > MAX_SEARCHED_ROWS:
            return singletons
        is_missing = np.isnan(comparer.values[:, indices])
        rows = comparer.row_order[is_missing.mean(axis=1)[comparer.row_order] <= 1 / 3]
        if len(rows) < 2 * MIN_IDENTIFIERS:
            return singletons
        ranks = pd.DataFrame(comparer.values[:, indices][rows]).rank(pct=True)
        tree = KDTree(ranks.fillna(0.5).to_numpy(), balanced_tree=False)

        # Probe some rows for a gap between their nearest neighbours and the others.
        neighbours, distances = _find_neighbours(tree, PROBE_COUNT)
        padded = distances[:, 1:] + 0.005 * tree.m  # Ties in rounded values have distance 0.
        ratios = padded[:, 1:] / padded[:, :-1]
        probes = np.flatnonzero(ratios.max(axis=1) >= MIN_GAP_RATIO)
        if len(probes) < MIN_ISOLATED_FRACTION * len(ratios):
            return singletons
        last_inside = ratios[probes].argmax(axis=1) + 1
        inside, outside = (probes, last_inside), (probes, last_inside + 1)
        similarity = comparer.compare_pairs(
            (rows[probes], rows[neighbours[inside]]),
            (rows[probes], rows[neighbours[outside]]),
            indices.tolist(),
        )
        if similarity.excess.max() < MIN_CONFIRMING_EXCESS:
            return singletons

        radius = (np.median(distances[inside]) + np.quantile(distances[outside], 0.1)) / 2
        neighbours, distances = _find_neighbours(tree, len(rows))
        # Imputations of one patient can be far apart, yet have many exactly equal values.
        log_probability = np.zeros(neighbours.shape)
        for index in indices:
            values = comparer.values[rows, index]
            is_equal = values[neighbours] == values[:, None]
            log_probability += is_equal * np.log(comparer.match_rates[index])
        is_linked = (distances < radius) | (log_probability < -3 * np.log(len(rows)))
        first, second = rows[np.nonzero(is_linked)[0]], rows[neighbours[is_linked]]
        return _label_components(first, second, len(singletons))


def _find_neighbours(tree: KDTree, count: int) -> tuple[Ints, Floats]:
    """Return the nearest points to each of the first `count`, and their distances."""
    neighbour_count = min(MAX_ROWS_PER_PATIENT + 1, tree.n // 4)
    # An exact search in many dimensions takes quadratic time.
    tolerance = 0 if tree.n <= 5000 else tree.m / 8
    distances, neighbours = tree.query(tree.data[:count], neighbour_count, eps=tolerance, p=1)
    return np.asarray(neighbours), np.asarray(distances)


def _combine_keys(values: Floats) -> Floats:
    """Return keys in the lexicographic order of the rows of `values`; NaN if one is missing."""
    keys = values[:, 0]
    for column in values.T[1:]:
        first, second = (pd.factorize(part, sort=True)[0] for part in (keys, column))
        keys = np.where((first < 0) | (second < 0), np.nan, first * (second.max() + 1) + second)
    return keys


def merge_groups(first: Ints, second: Ints) -> Ints:
    """Return the connected components of rows that share either label."""
    if len(pd.unique(second)) == len(second):
        return first
    if len(pd.unique(first)) == len(first):
        return second
    offset = first.max() + 1
    return _label_components(first, second + offset, int(offset + second.max() + 1))[first]


def _label_components(first: Ints, second: Ints, node_count: int) -> Ints:
    edges = coo_array((np.ones(len(first)), (first, second)), shape=(node_count, node_count))
    return connected_components(edges, directed=False)[1].astype(np.intp)
