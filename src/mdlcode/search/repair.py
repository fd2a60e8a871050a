"""Turning a program that breaks the constraints into one that keeps them, by pruning."""

from collections.abc import Iterator

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program, ProgramCode
from mdlcode.search.engines.registry import Family
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.search.refinement import generate_pruned_programs

# Repair takes time cubic in the size. A larger program is dropped, as a higher penalty gives
# a smaller one.
_MAX_REPAIRED_SIZE = 24
_MAX_REPAIRED_CELLS = 400_000


def repair_solution(solution: Solution, problem: SearchProblem, family: Family) -> Solution | None:
    """Return `solution` if it keeps the constraints, else a pruned program that does, or None."""
    severity = problem.measure_violations(Program(solution.tokens))
    if not severity:
        return solution
    size = Program(solution.tokens).size
    if size > _MAX_REPAIRED_SIZE or size * problem.n_rows > _MAX_REPAIRED_CELLS:
        return None
    code = ProgramCode(problem.code.rules, family.symbol, problem.code.vocabulary)
    while severity:
        options = _generate_repairs(solution, severity, problem, family, code)
        if (best := min(options, key=lambda option: option[0], default=None)) is None:
            return None
        _, severity, solution = best
    return solution


def _generate_repairs(
    solution: Solution, severity: int, problem: SearchProblem, family: Family, code: ProgramCode
) -> Iterator[tuple[float, int, Solution]]:
    """Yield less severe programs, each after its added loss per unit of severity removed."""
    for index in range(len(solution.tokens)):
        for tokens in generate_pruned_programs(solution.tokens, index):
            try:
                bits = code.length_bits(program := Program(tokens))
            except MDLCodeError:
                continue  # the grammar does not derive it
            if (remaining := problem.measure_violations(program)) < severity:
                loss = float(
                    problem.compute_row_losses(
                        program, problem.conditions.get_masks_by_index(tokens)
                    ).sum()
                )
                pruned = Solution(loss, bits, family.pattern.count_branches(tokens), tokens)
                yield (loss - solution.loss) / (severity - remaining), remaining, pruned
