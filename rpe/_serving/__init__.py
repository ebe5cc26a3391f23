"""What `rpe.Model` holds, and what it does with rows."""
