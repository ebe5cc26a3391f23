# What a thread holds while a driver runs: its scratch memory, and the flags it shares with Python.

from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free

# Positions in the flags that rpe._parallel passes to every driver. Unit i sets flags[DONE + i].
cdef enum:
    STOP, OUT_OF_MEMORY, DONE

cdef struct Arena:
    void* newest  # each allocation starts with a pointer to the one before
    uint8_t* flags


cdef inline Arena open_arena(uint8_t* flags) noexcept nogil:
    cdef Arena arena
    arena.newest = NULL
    arena.flags = flags
    return arena


cdef inline void* take(Arena* arena, Py_ssize_t count, size_t size) noexcept nogil:
    """Zeroed memory on a cache line. On failure it raises STOP, so test `stopped` before using any."""
    cdef void** memory = <void**>calloc(count * size + 64 + sizeof(void*), 1)
    if memory == NULL:
        arena.flags[OUT_OF_MEMORY] = 1
        arena.flags[STOP] = 1
        return NULL
    memory[0] = arena.newest
    arena.newest = memory
    return <void*>((<size_t>(memory + 1) + 63) // 64 * 64)


cdef inline void close_arena(Arena* arena) noexcept nogil:
    cdef void** memory
    while arena.newest != NULL:
        memory = <void**>arena.newest
        arena.newest = memory[0]
        free(memory)


cdef inline bint stopped(const uint8_t* flags) noexcept nogil:
    return (<volatile uint8_t*>flags)[STOP]
