"""What is stored, declared apart from the code that uses it, and the way between formats."""
