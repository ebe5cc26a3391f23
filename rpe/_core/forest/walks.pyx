"""Sends rows down fitted trees. `trees` describes the nodes."""

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint8_t

from rpe._core.common.loops cimport idx
from rpe._core.common.matrix cimport Matrix, Rows, value_at
from rpe._core.common.workspace cimport stopped

cdef enum:
    BATCH = 256  # rows that go through one tree while it is in cache, and walks that advance together

cdef struct Walk:  # one row on its way down one tree
    idx row, root, node


@cython.final
cdef class Walker:
    """Tree t holds the nodes starts[t]:starts[t + 1], and numbers its children from starts[t]."""

    cdef const int32_t[:, ::1] nodes
    cdef const double[::1] thresholds
    cdef const int64_t[::1] starts

    def __init__(self, nodes, thresholds, starts):
        self.nodes, self.thresholds, self.starts = nodes, thresholds, starts

    def is_sound(self, idx n_classes):
        """Whether every leaf names a class or none, and every child lies after its parent in the same tree."""
        cdef idx tree, root, node, child
        for tree in range(self.starts.shape[0] - 1):
            root = self.starts[tree]
            for node in range(root, self.starts[tree + 1]):
                child = self.nodes[node, 1]
                if not (child < n_classes if self.nodes[node, 0] < 0
                        else node < root + child < self.starts[tree + 1] - 1):
                    return False
        return True

    cdef inline idx step(self, const Rows* X, idx row, idx root, idx node) noexcept nogil:
        return root + self.nodes[node, 1] + (value_at(X, row, self.nodes[node, 0]) > self.thresholds[node])

    cdef inline idx leaf(self, const Rows* X, idx row, idx tree) noexcept nogil:
        cdef idx root = self.starts[tree], node = root
        while self.nodes[node, 0] >= 0:
            node = self.step(X, row, root, node)
        return node

    cdef void finish(self, const Rows* X, Walk* walks, idx n_walks, double[:, ::1] out) noexcept nogil:
        """Adds each walk's vote. The walks step in turn, so that their waits for memory overlap."""
        cdef idx i, kept
        cdef Walk walk
        while n_walks:
            kept = 0
            for i in range(n_walks):
                walk = walks[i]
                if self.nodes[walk.node, 0] >= 0:
                    walk.node = self.step(X, walk.row, walk.root, walk.node)
                    walks[kept] = walk
                    kept += 1
                elif self.nodes[walk.node, 1] >= 0:
                    out[walk.row, self.nodes[walk.node, 1]] += 1
            n_walks = kept

    cdef void count_batch(self, const Rows* X, idx first, double[:, ::1] out) noexcept nogil:
        cdef idx last = min(first + BATCH, X.n_rows), n_walks = 0, tree, row, label
        cdef Walk walks[BATCH]
        for row in range(first, last):
            for label in range(out.shape[1]):
                out[row, label] = 0
        for tree in range(self.starts.shape[0] - 1):
            for row in range(first, last):
                walks[n_walks] = Walk(row, self.starts[tree], self.starts[tree])
                n_walks += 1
                if n_walks == BATCH:
                    self.finish(X, walks, n_walks, out)
                    n_walks = 0
        self.finish(X, walks, n_walks, out)

    def count_votes(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags):
        cdef idx first
        for first in prange(0, X.rows.n_rows, BATCH, nogil=True, num_threads=n_threads, schedule="dynamic"):
            if not stopped(&flags[0]):
                self.count_batch(&X.rows, first, out)

    def find_leaves(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags):
        """out[row, tree] = the leaf's position among all nodes."""
        cdef idx tree, row
        for tree in prange(out.shape[1], nogil=True, num_threads=n_threads):
            if not stopped(&flags[0]):
                for row in range(X.rows.n_rows):
                    out[row, tree] = self.leaf(&X.rows, row, tree)
