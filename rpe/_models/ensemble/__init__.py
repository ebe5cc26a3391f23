"""A fitted random projection ensemble: its projections, its members, and their vote."""
