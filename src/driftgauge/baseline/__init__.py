"""What is ordinary in the reference. Saved, it is the snapshot."""
