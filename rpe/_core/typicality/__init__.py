"""The measures that typicality takes of a row. `rpe._uncertainty.typicality` gives the method."""
