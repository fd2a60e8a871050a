"""Stream codes, which encode a whole message instead of one symbol at a time."""
