"""From the option `rule` to a `SelectionRule`."""

from mdlcode.options import Penalty
from mdlcode.selection.rules.base import SelectionRule
from mdlcode.selection.rules.holdout import HoldoutRule
from mdlcode.selection.rules.objective import CompressionRule, MDLRule, PenaltyRule

_RULE_BY_NAME: dict[str, SelectionRule] = {
    "mdl": MDLRule(),
    "compress": CompressionRule(),
    "tight": HoldoutRule(),
}


def get_rule(option: str | Penalty) -> SelectionRule:
    return PenaltyRule(option) if isinstance(option, Penalty) else _RULE_BY_NAME[option]
