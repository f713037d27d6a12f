"""Files, frames, case-study folders and Spark, as tables with roles and types."""
