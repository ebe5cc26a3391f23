"""The step that corrects the rows of one study, site or instrument."""
