"""What every fit shares: the training set, its groups and splits, where work runs, and the record that is returned."""
