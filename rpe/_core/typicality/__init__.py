"""The measures that typicality takes of a row. `rpe._models.typicality` gives the method."""
