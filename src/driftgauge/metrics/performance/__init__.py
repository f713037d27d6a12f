"""The metrics of scores against outcomes."""
