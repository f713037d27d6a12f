"""Terminal, page, figure and files. They read only the result."""
