"""Small, mergeable summaries of rows: distributions, bins and counts per period."""
