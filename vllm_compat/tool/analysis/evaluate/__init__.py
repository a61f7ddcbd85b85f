"""Works out what expressions and statements do. Like Python's grammar, it is recursive."""
