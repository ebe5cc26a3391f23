"""Typicality: a p-value for the hypothesis that a row is like the training rows.

A `Profile` describes the training rows, and takes several measures of how far a row lies from them. The fit takes the
same measures of each training row, under a profile made without the row's fold. `Typicality` joins a row's measures
into one score, and ranks it among those held-out scores.

Rows arrive before their gaps are filled. The classifier's filler has seen every training row, so its fills would make
the held-out rows look more ordinary than new ones.
"""
