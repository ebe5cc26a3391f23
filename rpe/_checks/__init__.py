"""What may be wrong with a study: twins, overlapping windows, row counters, uneven gaps. `review` runs them all."""
