"""Tables on a time axis: in memory, on disk and on Spark."""
