"""Tables past memory, on disk or on Spark. The same kernels run on chunks of their rows."""
