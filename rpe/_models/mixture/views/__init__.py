"""The forms in which a mixture's parts see a row. `view.View` is what each provides."""
