"""The fitted members of one learner on one view, in the form that scores rows. `part` is what each provides."""
