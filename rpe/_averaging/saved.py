"""The saved forms of the averaging rules: forests, neighbour rules and copies of a scikit-learn classifier."""

import numpy as np

from rpe._averaging.averaged.model import Averaged
from rpe._averaging.forests.model import Forest
from rpe._averaging.neighbors.model import Neighbors, SparseRows
from rpe._scoring.fields import Fields, State, require


def read_forest(fields: Fields, n_features: int, n_classes: int) -> Forest:
    nodes = fields.array("nodes", "i4", (None, 2), -1)
    forest = Forest(
        n_features=n_features,
        n_classes=n_classes,
        nodes=nodes,
        thresholds=fields.array("thresholds", "f8", (len(nodes),)),
        starts=fields.starts("starts", None, len(nodes)),
        priors=fields.array("priors", "f8", (n_classes,), 1e-300, 1),
    )
    require(abs(forest.priors.sum() - 1) < 1e-9, "'priors' does not sum to 1")
    require(int(nodes[:, 0].max()) < n_features, "a tree cuts a feature that does not exist")
    require(forest.walker.is_sound(n_classes), "a tree's child or class does not exist, or a path is a cycle")
    return forest


def write_forest(forest: Forest) -> State:
    return {"nodes": forest.nodes, "thresholds": forest.thresholds, "starts": forest.starts, "priors": forest.priors}


def _read_sparse_rows(fields: Fields, n_rows: int, n_features: int) -> SparseRows:
    values = fields.array("values", "f8", (None,))
    columns = fields.array("columns", "i8", values.shape, 0, n_features - 1)
    starts = fields.starts("starts", n_rows, len(values), shortest=0)
    falls = np.flatnonzero(np.diff(columns) <= 0) + 1
    require(np.isin(falls, starts).all(), "'columns' is not sorted within rows")
    return SparseRows(data=values, indices=columns, indptr=starts, shape=(n_rows, n_features))


def read_neighbors(fields: Fields, n_features: int, n_classes: int) -> Neighbors:
    labels = fields.array("labels", "i8", (None,), 0, n_classes - 1)
    shape = len(labels), n_features
    rows = fields.array("rows", "f8", shape) if "rows" in fields else _read_sparse_rows(fields, *shape)
    weights = fields.array("rank_weights", "f8", (None,), 0, 1) if "rank_weights" in fields else None
    require(weights is None or weights[0] > 1e-100, "'rank_weights' gives the nearest row no weight")
    return Neighbors(n_features=n_features, n_classes=n_classes, rows=rows, labels=labels, rank_weights=weights)


def write_neighbors(neighbors: Neighbors) -> State:
    state, rows = {"labels": neighbors.labels}, neighbors.rows
    if neighbors.rank_weights is not None:
        state["rank_weights"] = neighbors.rank_weights
    if isinstance(rows, SparseRows):
        return state | {"values": rows.data, "columns": rows.indices, "starts": rows.indptr}
    return state | {"rows": rows}


def read_averaged(fields: Fields, n_features: int, n_classes: int) -> Averaged:
    return Averaged(n_features=n_features, n_classes=n_classes, estimators=fields.estimators("estimators"))


def write_averaged(averaged: Averaged) -> State:
    return {"estimators": averaged.estimators}
