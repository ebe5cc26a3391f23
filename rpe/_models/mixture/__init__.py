"""The self-tuning classifier's model: a weighted sum of parts, each on its own view of the row."""
