"""Models in files and pickles. docs/file-format.md specifies them."""
