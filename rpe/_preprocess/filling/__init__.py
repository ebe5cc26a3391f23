"""The step that imputes missing values."""
