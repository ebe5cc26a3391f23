"""Which rows each block sees, as a function of the block's number alone."""

cimport cython
from libc.string cimport memcpy, memset

from rpe._core.common.streams cimport FOR_BAG, FOR_SPLIT, Stream, draw_next, keyed

import numpy as np


@cython.final
cdef class Bags:
    """Stratified subsamples in which every row of a class is left out equally often, to within one.

    `order` lists the rows by class, shuffled within each, and class k fills order[starts[k]:starts[k + 1]].
    A block keeps kept[k] of them and trains on training[k] of those. A `period` above zero repeats the
    first `period` subsamples, which makes them fixed folds.

    Where rows are grouped, table[block, position] lists the roles instead, with those same counts in every block.
    """

    def __init__(self, *, order, starts, kept, training, period, seed, table):
        self.order, self.starts, self.kept, self.training = order, starts, kept, training
        self.n_rows, self.n_classes, self.period, self.seed = len(order), len(kept), period, seed
        self.table = table

    cdef void draw(self, idx block, uint8_t* roles, int64_t* pool) noexcept nogil:
        """Writes the Role of each position of `order`. `pool` is scratch for one index a row."""
        cdef idx k, i, size, found
        cdef uint8_t* part
        cdef Stream stream
        if self.table is not None:
            memcpy(roles, &self.table[block % self.table.shape[0], 0], self.n_rows)
            return
        for k in range(self.n_classes):
            part, size = roles + self.starts[k], self.starts[k + 1] - self.starts[k]
            subsample(self.seed, block % self.period if self.period else block, k, size, self.kept[k], part, pool)
            if self.training[k] < self.kept[k]:
                found = 0
                for i in range(size):
                    if part[i] == TRAINING:
                        pool[found] = i
                        found += 1
                stream = keyed(self.seed, FOR_SPLIT, block, k)
                for i in range(found - self.training[k]):
                    part[draw_next(&stream, pool, i, found)] = VALIDATION

    def roles(self, idx block):
        """Each row's role in a block: 0 left out, 1 training, 2 validation, 3 unused."""
        cdef uint8_t[::1] by_position = np.empty(self.n_rows, np.uint8)
        cdef int64_t[::1] pool = np.empty(self.n_rows, np.int64)
        self.draw(block, &by_position[0], &pool[0])
        by_row = np.empty(self.n_rows, np.uint8)
        by_row[self.order] = by_position
        return by_row


cdef void subsample(uint64_t seed, idx block, idx k, idx size, idx kept, uint8_t* roles, int64_t* pool) noexcept nogil:
    """Block b takes window b of an endless run of shuffles of the class, and the smaller side is the window.

    A window that crosses from one shuffle into the next must not hold a row twice, so the positions that
    such windows cover are left unshuffled.
    """
    cdef idx width = min(kept, size - kept), i
    cdef uint8_t inside = TRAINING if width == kept else LEFT_OUT
    memset(roles, LEFT_OUT if inside == TRAINING else TRAINING, size)
    if width == 0:
        return
    cdef idx first = block * width % size, head = first % width, shuffled = (size - head) // width * width
    if first + width > size:
        for i in range(first, first + width):
            roles[i % size] = inside
        return
    cdef Stream stream = keyed(seed, FOR_BAG, block * width // size, k)
    for i in range(shuffled):
        pool[i] = head + i
    for i in range(first - head + width):
        draw_next(&stream, pool, i, shuffled)
    for i in range(first - head, first - head + width):
        roles[pool[i]] = inside
