"""The self-tuning classifier. `fit.fit_auto` runs a whole fit, and `plan` lists the views and learners it tries."""
