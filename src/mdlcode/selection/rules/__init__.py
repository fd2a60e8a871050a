"""Selection rules: the ways to choose one program from a grammar."""
