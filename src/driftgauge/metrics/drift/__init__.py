"""The statistics of a column."""
