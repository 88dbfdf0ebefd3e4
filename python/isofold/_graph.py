"""What a traced function did, as a graph; and the graph as text in the expression language.

The engine reads that text as it reads a user's, so the two cannot differ in meaning.
"""

import itertools
import linecache
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

# A file and a line of the user's.
Place = tuple[str, int]

_numbers = itertools.count()
_EXCERPT = re.compile(r"\n  (?:line (\d+): )?[^\n]*\n +\^+$")


@dataclass(eq=False, slots=True)
class Node:
    """One operation. `form` is its text, with `{}` for each operand; an argument has its name there."""

    form: str
    operands: Sequence["Node"] = ()
    place: Place | None = None
    # The parameters of lambdas that it depends on.
    free: frozenset["Node"] = frozenset()
    # If it is a lambda, its own. Its result is then the one operand.
    parameters: Sequence["Node"] = ()
    is_argument: bool = False
    # Operands have lower ones.
    number: int = field(default_factory=_numbers.__next__)


def operation(form: str, operands: Sequence[Node], place: Place | None) -> Node:
    return Node(form, operands, place, frozenset().union(*(operand.free for operand in operands)))


def parameter() -> Node:
    node = Node("")
    node.free = frozenset([node])
    return node


def function(parameters: Sequence[Node], result: Node, place: Place | None) -> Node:
    return Node("", [result], place, result.free - set(parameters), parameters)


class Script:
    """The statements that compute some nodes. Temporaries are numbered from `first`."""

    def __init__(self, results: Sequence[Node], targets: Iterable[str] = (), first: int = 1) -> None:
        if any(result.free for result in results):
            raise ValueError("a value from inside a loop or a reducer is used outside it")
        self._lines: list[tuple[str, Place | None]] = []
        self._names: dict[Node, str] = {}
        self._numbers = itertools.count(first)
        # Each node is written in the innermost lambda that it needs, which is that of its latest parameter.
        self._inside: dict[Node | None, list[Node]] = defaultdict(list)
        nodes = _reached(results)
        owners = {parameter: node for node in nodes for parameter in node.parameters}
        for node in nodes:
            if node.is_argument:
                self._names[node] = node.form
            elif node not in owners:
                latest = max(node.free, key=lambda parameter: parameter.number, default=None)
                self._inside[latest and owners[latest]].append(node)
        self.arguments = tuple(self._names.values())
        self._write(None, "")
        assigned = ", ".join(targets)
        last = ", ".join(self._names[result] for result in results)
        self._lines.append((f"{assigned} = {last}" if assigned else last, None))
        self.text = "\n".join(line for line, _ in self._lines)
        self.next_number = next(self._numbers)

    def _name(self, node: Node) -> str:
        self._names[node] = f"_{next(self._numbers)}"
        return self._names[node]

    def _write(self, owner: Node | None, indent: str) -> None:
        sign, end = (":=", ",") if owner else ("=", "")
        for node in self._inside.pop(owner, []):
            start = f"{indent}{self._name(node)} {sign} "
            if node.parameters:
                parameters = ", ".join(map(self._name, node.parameters))
                self._lines.append((f"{start}lambda {parameters}: (", node.place))
                self._write(node, indent + "    ")
                self._lines.append((f"{indent}    {self._names[node.operands[0]]},", node.place))
                self._lines.append((f"{indent})[-1]{end}", node.place))
            else:
                value = node.form.format(*(self._names[operand] for operand in node.operands))
                self._lines.append((start + value + end, node.place))

    def locate(self, error: ValueError) -> ValueError:
        """The error with the user's own line in place of one of this text's, if it quotes one."""
        found = _EXCERPT.search(str(error))
        if not found:
            return error
        cause, place = str(error)[: found.start()], self._lines[int(found[1] or 1) - 1][1]
        if place is None:
            return ValueError(cause)
        source = linecache.getline(*place).strip()
        return ValueError(f'{cause}\n  File "{place[0]}", line {place[1]}\n    {source}'.rstrip())


def _reached(results: Iterable[Node]) -> list[Node]:
    """The nodes that the results depend on, operands first."""
    seen, waiting = set(results), list(results)
    while waiting:
        new = set(waiting.pop().operands) - seen
        seen |= new
        waiting.extend(new)
    return sorted(seen, key=lambda node: node.number)
