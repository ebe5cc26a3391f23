"""The learners, which fit members to a view and score them on held-out rows. `learner` is what each provides."""
