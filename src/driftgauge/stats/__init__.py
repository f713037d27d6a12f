"""Pure functions of arrays and counts."""
