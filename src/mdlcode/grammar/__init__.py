"""The grammar notation, and programs: their code, enumeration, evaluation and formatting."""

from mdlcode.grammar.code import ProgramCode
from mdlcode.grammar.custom_primitives import register_primitive
from mdlcode.grammar.grammar import Grammar, as_grammar, is_built_in_grammar
from mdlcode.grammar.program import Program

__all__ = [
    "Grammar",
    "Program",
    "ProgramCode",
    "as_grammar",
    "is_built_in_grammar",
    "register_primitive",
]
