"""The engine for any grammar: bottom-up enumeration with observational equivalence."""
