"""The engine for grammars that return numbers: formulas with fitted constants."""
