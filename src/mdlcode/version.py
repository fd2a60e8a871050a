"""Version numbers."""

VERSION = "0.2.0"

# Increases whenever the same table, options and seed would give some program another codeword.
RECIPE = 2
