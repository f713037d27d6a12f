"""The cause of a change, and estimates without outcomes."""
