"""The forms in which members see a row. Each view's file has its saved name, and `view` is what each provides."""
