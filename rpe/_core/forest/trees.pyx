"""Grows trees under three cut rules: purely random, scale-invariant and Breiman's.

Node i is nodes[i] = (feature, first child), and sends a row to that child if its value is at most
thresholds[i], else to the next. A leaf is (-1, class), or (-1, -1) if it is empty and abstains. A tie for a
leaf's majority is drawn by lot from the tree's own stream.
"""

cimport cython
from cython.parallel cimport parallel, prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from rpe._core.forest.cuts cimport Cut, Scanner, best_cut, open_scanner
from rpe._core.common.loops cimport idx
from rpe._core.common.matrix cimport Matrix, value_at
from rpe._core.common.streams cimport FOR_TREE, Stream, below, keyed, uniform
from rpe._core.common.workspace cimport DONE, Arena, close_arena, open_arena, stopped, take

cdef enum CutRule:
    PURELY_RANDOM, SCALE_INVARIANT, BREIMAN

cdef struct Cell:
    idx start  # in the tree's rows
    idx size
    idx parent

cdef struct Tree:
    Stream stream
    idx n_nodes
    int32_t* nodes
    double* thresholds
    Cell* cells
    int64_t* rows
    int64_t* copies
    int64_t* counts
    int64_t* group_counts  # [group][class], within one leaf
    int64_t* leaves
    uint8_t* flags
    Scanner scanner


@cython.final
cdef class Grower:
    """`keys` is X transposed or, for Breiman's rule, its ranks. `box` holds each feature's least and most.

    `groups`, numbered from 0, is needed only to collect left-out votes.
    """

    cdef CutRule rule
    cdef Matrix X, keys
    cdef const int64_t[::1] y
    cdef const int64_t[::1] groups
    cdef const double[:, ::1] box
    cdef idx n_classes, n_cuts, max_features
    cdef bint bootstrap
    cdef uint64_t seed

    def __init__(self, *, rule, X, keys, y, groups, n_classes, box, n_cuts, max_features, bootstrap, seed):
        self.rule = <CutRule><int>("purely_random", "scale_invariant", "breiman").index(rule)
        self.X, self.keys, self.y, self.n_classes, self.box = X, keys, y, n_classes, box
        self.n_cuts, self.max_features, self.bootstrap, self.seed = n_cuts, max_features, bootstrap, seed
        self.groups = groups

    cdef Tree open_tree(self, Arena* arena, idx most_nodes) noexcept nogil:
        cdef Tree tree
        cdef idx n = self.X.rows.n_rows
        tree.flags = arena.flags
        tree.cells = <Cell*>take(arena, most_nodes, sizeof(Cell))
        tree.rows = <int64_t*>take(arena, n, sizeof(int64_t))
        tree.copies = <int64_t*>take(arena, n, sizeof(int64_t))
        tree.counts = <int64_t*>take(arena, self.n_classes, sizeof(int64_t))
        tree.group_counts = <int64_t*>take(arena, 0 if self.groups is None else n * self.n_classes, sizeof(int64_t))
        if self.rule == BREIMAN:
            tree.scanner = open_scanner(arena, &self.X.rows, &self.keys.rows, &self.y[0], tree.copies, self.n_classes)
        else:
            tree.leaves = <int64_t*>take(arena, self.n_cuts + 1, sizeof(int64_t))
        return tree

    cdef void plant(self, Tree* tree) noexcept nogil:
        cdef idx n = self.X.rows.n_rows, size = 0, i
        for i in range(n):
            tree.copies[i] = not self.bootstrap
        for _ in range(n if self.bootstrap else 0):
            tree.copies[below(&tree.stream, n)] += 1
        for i in range(n):
            tree.rows[size] = i
            size += tree.copies[i] > 0
        tree.cells[0], tree.nodes[0], tree.n_nodes = Cell(0, size, -1), -1, 1

    cdef idx split(self, Tree* tree, idx node, Cut cut) noexcept nogil:
        """Gives a leaf two children, and returns the first."""
        cdef Cell cell = tree.cells[node]
        cdef int64_t* rows = tree.rows + cell.start
        cdef idx child = tree.n_nodes, left = 0, i, row
        for i in range(cell.size):  # without a branch, since either side is as likely
            row = rows[i]
            rows[i], rows[left] = rows[left], row
            left += value_at(&self.keys.rows, cut.feature, row) <= cut.key
        tree.nodes[2 * node], tree.nodes[2 * node + 1] = <int32_t>cut.feature, <int32_t>child
        tree.thresholds[node] = cut.threshold
        tree.cells[child] = Cell(cell.start, left, node)
        tree.cells[child + 1] = Cell(cell.start + left, cell.size - left, node)
        tree.nodes[2 * child] = tree.nodes[2 * child + 2] = -1
        tree.n_nodes += 2
        return child

    cdef Cut random_cut(self, Tree* tree, idx node) noexcept nogil:
        cdef idx feature = below(&tree.stream, self.X.rows.n_columns), parent, row
        cdef double low, high, value
        if self.rule == SCALE_INVARIANT:
            row = tree.rows[tree.cells[node].start + below(&tree.stream, tree.cells[node].size)]
            value = value_at(&self.keys.rows, feature, row)
            return Cut(feature, value, value)
        low, high = self.box[0, feature], self.box[1, feature]
        while node:
            parent = tree.cells[node].parent
            if tree.nodes[2 * parent] == feature:
                if tree.nodes[2 * parent + 1] == node:
                    high = min(high, tree.thresholds[parent])
                else:
                    low = max(low, tree.thresholds[parent])
            node = parent
        value = uniform(&tree.stream)
        value = max(low, min(high, low * (1 - value) + high * value))
        return Cut(feature, value, value)

    cdef void grow_at_random(self, Tree* tree) noexcept nogil:
        cdef idx n_leaves, chosen, node
        tree.leaves[0] = 0
        for n_leaves in range(1, self.n_cuts + 1):
            chosen = below(&tree.stream, n_leaves)
            node = tree.leaves[chosen]
            if tree.cells[node].size == 0:  # both halves would abstain, so one node stands for the two
                tree.leaves[n_leaves] = node
            else:
                tree.leaves[chosen] = self.split(tree, node, self.random_cut(tree, node))
                tree.leaves[n_leaves] = tree.leaves[chosen] + 1

    cdef void grow_greedily(self, Tree* tree) noexcept nogil:
        cdef idx node = 0, i
        cdef const int64_t* rows
        cdef Cut cut
        for i in range(self.X.rows.n_columns):
            tree.scanner.features[i] = i
        while node < tree.n_nodes and not stopped(tree.flags):
            rows = tree.rows + tree.cells[node].start
            for i in range(1, tree.cells[node].size):
                if self.y[rows[i]] != self.y[rows[0]]:
                    cut = best_cut(&tree.scanner, &tree.stream, rows, tree.cells[node].size, self.max_features)
                    if cut.feature >= 0:
                        self.split(tree, node, cut)
                    break
            node += 1

    cdef int32_t majority(self, Tree* tree) noexcept nogil:
        cdef idx winner = -1, n_tied = 0, k
        cdef int64_t most = 1
        for k in range(self.n_classes):
            if tree.counts[k] > most:
                most, n_tied = tree.counts[k], 0
            if tree.counts[k] == most:
                n_tied += 1
                if n_tied == 1 or below(&tree.stream, n_tied) == 0:
                    winner = k
        return <int32_t>winner

    cdef void label_leaves(self, Tree* tree, int32_t* left_out) noexcept nogil:
        """left_out[row][class], unless NULL, gains the vote that each row's leaf would cast without its group."""
        cdef idx node, i, k
        cdef const int64_t* rows
        for node in range(tree.n_nodes):
            if tree.nodes[2 * node] >= 0:
                continue
            rows = tree.rows + tree.cells[node].start
            for k in range(self.n_classes):
                tree.counts[k] = 0
            for i in range(tree.cells[node].size):
                tree.counts[self.y[rows[i]]] += tree.copies[rows[i]]
            tree.nodes[2 * node + 1], tree.thresholds[node] = self.majority(tree), 0
            if left_out != NULL:
                self.vote_without_groups(tree, rows, tree.cells[node].size, left_out)

    cdef void vote_without_groups(self, Tree* tree, const int64_t* rows, idx size, int32_t* left_out) noexcept nogil:
        """For the rows of one leaf, whose counts are in tree.counts."""
        cdef idx K = self.n_classes, i, k, vote
        cdef const int64_t* own
        for i in range(size):
            tree.group_counts[self.groups[rows[i]] * K + self.y[rows[i]]] += 1
        for i in range(size):
            own = tree.group_counts + self.groups[rows[i]] * K
            for k in range(K):
                tree.counts[k] -= own[k]
            vote = self.majority(tree)
            if vote >= 0:
                left_out[rows[i] * K + vote] += 1
            for k in range(K):
                tree.counts[k] += own[k]
        for i in range(size):
            tree.group_counts[self.groups[rows[i]] * K + self.y[rows[i]]] = 0

    cdef idx grow_tree(self, Tree* tree, idx number, int32_t* nodes, double* thresholds,
                       int32_t* left_out) noexcept nogil:
        tree.stream, tree.nodes, tree.thresholds = keyed(self.seed, FOR_TREE, number, 0), nodes, thresholds
        self.plant(tree)
        if self.rule == BREIMAN:
            self.grow_greedily(tree)
        else:
            self.grow_at_random(tree)
        self.label_leaves(tree, left_out)
        return tree.n_nodes

    def grow(self, *, idx first, int32_t[:, :, ::1] nodes, double[:, ::1] thresholds, int64_t[::1] sizes,
             int32_t[:, :, ::1] left_out, int n_threads, uint8_t[::1] flags):
        """Grows trees from number `first` on. left_out[thread, row, class] may be None."""
        cdef Arena arena
        cdef Tree tree
        cdef idx i
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            tree = self.open_tree(&arena, nodes.shape[1])
            for i in prange(nodes.shape[0], schedule="dynamic"):
                if not stopped(&flags[0]):
                    sizes[i] = self.grow_tree(&tree, first + i, &nodes[i, 0, 0], &thresholds[i, 0],
                                              NULL if left_out is None else &left_out[threadid(), 0, 0])
                    flags[DONE + i] = 1
            close_arena(&arena)
