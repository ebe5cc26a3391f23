"""Where another library takes over: a container that will not convert, and shap's plots."""

import numpy as np
import pyarrow as pa
import pytest

from reference.estimators import ensemble
from reference.samples import blobs

X, Y = blobs(30, 4, gap=3)


def small():
    return ensemble("lda", n_estimators=8, n_candidates=2, n_components=2)


def dataset():
    return pytest.importorskip("xarray").Dataset({"a": ("sample", X[:, 0])})


def wide_integers():
    pl = pytest.importorskip("polars", "1.20")
    return pl.DataFrame(np.arange(120).reshape(30, 4)).cast(pl.Int128)


def union():
    return pa.table(dict.fromkeys("abcd", pa.UnionArray.from_sparse(pa.array([0] * 30, pa.int8()), [pa.array(Y)])))


@pytest.mark.parametrize("make", [dataset, wide_integers, union])
def test_a_container_that_its_library_cannot_convert(make):
    table, fit = make(), small().fit(X, Y)
    for call in (lambda: small().fit(table, Y), lambda: small().fit(X, table), lambda: fit.model_.predict(table)):
        with pytest.raises(ValueError, match="does not convert to a NumPy array"):
            call()


def test_running_out_of_memory_is_not_blamed_on_the_container():
    class Huge:
        def __array__(self, dtype=None, copy=None):
            raise MemoryError

    with pytest.raises(MemoryError):
        small().fit(Huge(), Y)


def test_the_documented_route_to_shaps_plots_without_names():
    pytest.importorskip("matplotlib").use("agg")
    shap, plt = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    explanation = shap.Explanation(**vars(small().fit(X, Y).explain(X)) | {"feature_names": list("abcd")})
    shap.plots.scatter(explanation[:, 2], show=False)
    assert plt.gca().get_xlabel() == "c"
    plt.close("all")
    shap.plots.heatmap(explanation, show=False)
    assert set("abcd") <= {label.get_text() for label in plt.gcf().axes[0].get_yticklabels()}
    plt.close("all")
