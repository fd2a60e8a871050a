"""How the rules choose a program under limits on recall, precision or false positives."""
