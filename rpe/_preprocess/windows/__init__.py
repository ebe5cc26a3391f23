"""The step that turns windows into the rows of a table."""
