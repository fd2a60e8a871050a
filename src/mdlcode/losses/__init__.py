"""Loss functions, each with its certificate."""
