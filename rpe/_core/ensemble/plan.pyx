"""The settings that the search and the fitting of members share."""

cimport cython


@cython.final
cdef class Plan:
    """`ks` are increasing, `weights` has one entry a class, and `use_float64` rules out float32."""

    def __init__(self, Bags bags, *, base, d, n_candidates, error_estimate, ks, weights, use_float64, soft):
        if base not in ("lda", "qda", "knn"):
            raise ValueError(f"There is no compiled base classifier {base!r}.")
        self.bags, self.d, self.n_candidates, self.ks, self.weights = bags, d, n_candidates, ks, weights
        self.knn, self.pooled = base == "knn", base == "lda"
        self.use_float64, self.soft = use_float64, soft
        self.leave_one_out, self.split = error_estimate == "loo", error_estimate == "split"
        self.n_kept, self.n_training = sum(bags.kept), sum(bags.training)
