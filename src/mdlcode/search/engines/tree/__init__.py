"""The engines for grammars of the form ``tree: LABEL | if(CONDITION, tree, tree)``."""
