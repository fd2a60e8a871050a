"""The parsing, runs and output of `mdlcode online`. It is imported only when that command runs."""

import json
from dataclasses import dataclass, replace
from typing import Any

from mdlcode import online
from mdlcode.cli.output import print_text
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.online import ConceptClass, Learner, Trace
from mdlcode.online.dimensions import Stream
from mdlcode.online.registry import create_expert_learner, find_learner_type

_CLASS_FACTORIES = {
    "thresholds": ConceptClass.thresholds,
    "singletons": ConceptClass.singletons,
    "intervals": ConceptClass.intervals,
    "conjunctions": ConceptClass.conjunctions,
    "disjunctions": ConceptClass.disjunctions,
}
_MAX_DISPLAYED_TREE_DEPTH = 5


@dataclass(frozen=True)
class TracePrinter:
    with_steps: bool
    as_json: bool

    def print_race(self, traces: list[Trace]) -> None:
        positive = traces[0].positive
        if not self.as_json:
            print_text(f"Each learner says whether the label is {positive!r}.")
        self.print_traces(traces, positive=positive)

    def print_traces(self, traces: list[Trace], **json_fields: Any) -> None:
        """Print `traces`, and then raise if no learner finished."""
        if self.as_json:
            json_fields["traces"] = [trace.to_dict(self.with_steps) for trace in traces]
            print_text(json.dumps(json_fields))
        else:
            for trace in traces:
                print_text(f"{trace}\n{trace.table()}" if self.with_steps and trace else trace)
        if all(trace.stopped for trace in traces):
            raise MDLCodeError(traces[0].stopped)


def parse_concept_class(text: str) -> ConceptClass:
    name, has_size, size_text = text.strip().casefold().partition(":")
    if not has_size and not name[:1].isalpha():
        return ConceptClass(text.replace(",", " ").split())
    if name not in _CLASS_FACTORIES:
        hint = suggest_name(name, _CLASS_FACTORIES)
        raise MDLCodeError(f"There is no class named {name!r}. {hint}")
    try:
        size = int(size_text)
    except ValueError:
        raise MDLCodeError(f"Give the class a size, as in {name}:7.") from None
    return _CLASS_FACTORIES[name](size)


def parse_stream(text: str, concepts: ConceptClass) -> Stream:
    point_by_text, stream = {_format_point(point): point for point in concepts.points}, []
    for item in text.replace(",", " ").split():
        point_text, _, label = item.partition(":")
        if point_text not in point_by_text or label not in ("0", "1"):
            raise MDLCodeError(
                f"{item!r} must be POINT:0 or POINT:1, for a point from "
                f"{_format_point(concepts.points[0])} to {_format_point(concepts.points[-1])}."
            )
        stream.append((point_by_text[point_text], label == "1"))
    return stream


def create_learner(
    name: str, concepts: ConceptClass, beta: float, seed: int, max_work: int
) -> Learner:
    learner_type, point = find_learner_type(name), concepts.points[0]
    if learner_type is online.Perceptron:
        return online.Perceptron(len(point) if isinstance(point, tuple) else 1)
    if issubclass(learner_type, online.FindS | online.Winnow):
        if not isinstance(point, tuple):
            family = "disjunctions" if learner_type is online.Winnow else "conjunctions"
            raise MDLCodeError(f"{learner_type.name} learns {family}. Use --concepts {family}:N.")
        return learner_type(len(point))
    if learner_type is online.StandardOptimal:
        return online.StandardOptimal(concepts, max_work)
    return create_expert_learner(learner_type, concepts, beta, seed)


def run_stream(learners: list[Learner], stream: Stream, printer: TracePrinter) -> None:
    traces = []
    for learner in learners:
        try:
            traces.append(learner.run(stream))
        except online.InconsistentStreamError as error:
            traces.append(replace(learner.trace, stopped=str(error)))
    printer.print_traces(traces)


def run_adversary(
    learners: list[Learner], concepts: ConceptClass, max_work: int, printer: TracePrinter
) -> None:
    attacks = [online.force_mistakes(learner, concepts, max_work) for learner in learners]
    traces = [learner.trace for learner in learners]
    if printer.as_json:
        printer.print_traces(traces, attacks=[attack._asdict() for attack in attacks])
        return
    for trace, attack in zip(traces, attacks, strict=True):
        printer.print_traces([trace])
        stream_text = _format_stream(attack.stream)
        print_text(f"  The adversary played {stream_text}, labelled by {attack.target}.")


def print_chain(concepts: ConceptClass, max_work: int, as_json: bool) -> None:
    chain = online.chain(concepts, max_work=max_work)
    if as_json:
        print_text(json.dumps(chain.to_dict()))
        return
    attack = chain.halving_attack
    print_text(chain)
    print_text(f"Shattered: {', '.join(map(_format_point, chain.shattered)) or 'no point'}")
    print_text(f"Worst for Halving: {_format_stream(attack.stream)}, labelled by {attack.target}")
    if chain.littlestone > _MAX_DISPLAYED_TREE_DEPTH:
        print_text(f"The mistake tree has {2**chain.littlestone:,} leaves. --json includes it.")
    else:
        print_text(f"Mistake tree:\n{chain.tree}")


def _format_point(point: Any) -> str:
    return "".join(map(str, point)) if isinstance(point, tuple) else str(point)


def _format_stream(stream: Stream) -> str:
    return ",".join(f"{_format_point(point)}:{label:d}" for point, label in stream) or "nothing"
