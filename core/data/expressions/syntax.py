"""Parse an expression into a validated syntax tree. Nothing is compiled or executed."""

import ast
import math
import re
from dataclasses import dataclass
from functools import cached_property

from ...errors import RiskSwarmError
from ...formatting import format_list, quote_text

MAX_LENGTH = 10_000
MAX_NODE_COUNT = 2_000
MAX_DEPTH = 150  # A sum nests one level per term.
# Name -> (minimum, maximum) argument count.
FUNCTION_ARITIES = {
    "log": (1, 1),
    "exp": (1, 1),
    "sqrt": (1, 1),
    "abs": (1, 1),
    "min": (2, MAX_NODE_COUNT),
    "max": (2, MAX_NODE_COUNT),
    "years": (2, 2),
    "missing": (1, 1),
}
_KEYWORDS = ("and", "or", "not", "in", "if", "else")
_BOOLEANS = {"true": True, "false": False}
_WORD_PATTERN = r"[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"""(?P<name>`(?:[^`]|``)+`)
    |(?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*'|“[^”]*”)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<word>{_WORD_PATTERN})
    |(?P<operator>[<>=!]=|[-+*/<>(),\[\]])
    |(?P<space>\s)
    |(?P<invalid>.)""",
    re.VERBOSE,
)
_CHARACTER_HINTS = {
    "=": "To compare, write ==.",
    "^": "For a power, write **.",
    "&": "Write “and”.",
    "|": "Write “or”.",
    "≥": "Write >=.",
    "≤": "Write <=.",
    "×": "Write *.",
    "−": "Write -.",
} | dict.fromkeys("`\"'“", "It is never closed.")
_BACKTICK_HINT = "A name with spaces or symbols needs backticks, as in `heart rate`."


@dataclass(frozen=True, eq=False)
class Expression:
    text: str
    root: ast.expr  # `col_offset` is an index in `text`.

    @cached_property
    def name_nodes(self) -> tuple[ast.Name, ...]:
        """The references to columns, in order of appearance."""
        nodes = list(ast.walk(self.root))
        functions = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = (node for node in nodes if isinstance(node, ast.Name) and node not in functions)
        return tuple(sorted(names, key=lambda node: node.col_offset))

    def quote_node(self, node: ast.expr) -> str:
        return quote_text(self.text[node.col_offset : node.end_col_offset].strip("\"'`“”"))

    def make_error(self, node: ast.expr, reason: str) -> RiskSwarmError:
        return _make_error(self.text, node.col_offset, reason)


def parse_expression(text: str) -> Expression:
    """Raise RiskSwarmError, with a one-based position, unless `text` is in the language."""
    if len(text) > MAX_LENGTH:
        raise _make_error(text, MAX_LENGTH, f"The limit is {MAX_LENGTH:,} characters.")
    if not text.strip():
        raise _make_error(text, 0, "The expression is empty.")
    masked, atoms = _mask_atoms(text)
    indent = len(masked) - len(masked.lstrip())
    try:
        root = ast.parse(masked[indent:], mode="eval").body
    except SyntaxError as error:
        index = indent + error.offset - 1 if error.offset else len(text)
        raise _make_error(text, index, _describe_syntax_error(error, text, index)) from None
    except RecursionError, MemoryError:  # The parser's own limits on nesting.
        raise _make_error(text, 0, "It is nested too deeply.") from None
    for node_count, node in enumerate(n for n in ast.walk(root) if isinstance(n, ast.expr)):
        node.col_offset += indent
        node.end_col_offset = (node.end_col_offset or 0) + indent
        if node_count == MAX_NODE_COUNT:
            raise _make_error(text, node.col_offset, f"The limit is {MAX_NODE_COUNT:,} terms.")
    return Expression(text, _restore_atoms(root, text, atoms, depth=1))


def quote_name(name: str) -> str:
    """Return a reference to the column `name`, in backticks if it needs them."""
    is_plain = re.fullmatch(_WORD_PATTERN, name) and name.lower() not in (*_KEYWORDS, *_BOOLEANS)
    return name if is_plain else f"`{name.replace('`', '``')}`"


def quote_literal(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _make_error(text: str, index: int, reason: str) -> RiskSwarmError:
    return RiskSwarmError(f"In {quote_text(text)}, at character {index + 1}: {reason}")


def _mask_atoms(text: str) -> tuple[str, dict[int, ast.expr]]:
    """Replace each name and literal with a placeholder of its length; return them by index.

    Python's parser then sees only ASCII operators, so its offsets are character indices, and its
    keywords, string prefixes, escapes and Unicode normalization cannot apply.
    """
    masked: list[str] = []
    atoms: dict[int, ast.expr] = {}
    for match in _TOKEN.finditer(text):
        token, kind, index = match[0], match.lastgroup, match.start()
        if kind == "invalid":
            hint = _CHARACTER_HINTS.get(token, _BACKTICK_HINT)
            raise _make_error(text, index, f"{quote_text(token)} is not expected here. {hint}")
        if kind in ("operator", "space"):
            masked.append(token if kind == "operator" else " ")
            continue
        if masked and masked[-1].isalpha():
            raise _make_error(text, index, f"An operator or a space is missing. {_BACKTICK_HINT}")
        if kind == "word" and token.lower() in _KEYWORDS:
            masked.append(token.lower())
            continue
        if kind == "number" and not math.isfinite(float(token)):
            raise _make_error(text, index, "The number is too large.")
        atoms[index] = _parse_atom(token, kind)
        masked.append("x" * len(token))
    source = "".join(masked)
    if adjacent := re.search("x +(?=x)", source):
        raise _make_error(text, adjacent.end(), f"An operator is missing. {_BACKTICK_HINT}")
    return source, atoms


def _parse_atom(token: str, kind: str | None) -> ast.expr:
    if kind == "number":
        return ast.Constant(float(token))
    if kind == "word":
        boolean = _BOOLEANS.get(token.lower())
        return ast.Name(token) if boolean is None else ast.Constant(boolean)
    content = token[1:-1].replace(2 * token[-1], token[-1])
    return ast.Name(content) if kind == "name" else ast.Constant(content)


def _describe_syntax_error(error: SyntaxError, text: str, index: int) -> str:
    if "too many nested" in error.msg:
        return "It is nested too deeply."
    if re.search("never closed|unmatched|does not match", error.msg):
        return "This bracket has no partner."
    if "'else'" in error.msg:
        return "“if” needs an “else”, as in: 1 if age > 65 else 0."
    remainder = text[index:].strip()
    return f"{quote_text(remainder)} is not expected here." if remainder else "It ends too soon."


def _restore_atoms(node: ast.expr, text: str, atoms: dict[int, ast.expr], depth: int) -> ast.expr:
    """Return `node` with its placeholders replaced. Only the forms listed here are accepted."""

    def restore_child(child: ast.expr) -> ast.expr:
        return _restore_atoms(child, text, atoms, depth + 1)

    def restore_list(child: ast.expr) -> ast.expr:
        items = child.elts if isinstance(child, ast.List | ast.Tuple) else [child]
        if not items:
            raise _make_error(text, child.col_offset, "The list is empty.")
        return ast.copy_location(ast.List(list(map(restore_child, items))), child)

    if depth > MAX_DEPTH:
        raise _make_error(text, node.col_offset, "It is nested too deeply.")
    match node:
        case ast.Name():
            return ast.copy_location(atoms[node.col_offset], node)
        case ast.UnaryOp():
            node.operand = restore_child(node.operand)
        case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() | ast.Pow()):
            node.left, node.right = restore_child(node.left), restore_child(node.right)
        case ast.BoolOp():
            node.values = list(map(restore_child, node.values))
        case ast.IfExp():
            node.body, node.test, node.orelse = map(
                restore_child, (node.body, node.test, node.orelse)
            )
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[items]):
            node.left, node.comparators = restore_child(node.left), [restore_list(items)]
        case ast.Compare() if not any(isinstance(op, ast.In | ast.NotIn) for op in node.ops):
            node.left, *node.comparators = map(restore_child, (node.left, *node.comparators))
        case ast.Call(func=ast.Name(), keywords=[]):
            node.func = _validate_call(restore_child(node.func), len(node.args), text)
            node.args = list(map(restore_child, node.args))
        case ast.Tuple() | ast.List():
            reason = "A list can only follow “in”. Write decimals with a point, as in 2.5."
            raise _make_error(text, node.col_offset, reason)
        case _:
            fragment = quote_text(text[node.col_offset : node.end_col_offset])
            raise _make_error(text, node.col_offset, f"{fragment} is not a supported operation.")
    return node


def _validate_call(function: ast.expr, argument_count: int, text: str) -> ast.Name:
    name = text[function.col_offset : function.end_col_offset].lower()
    if name not in FUNCTION_ARITIES:
        names = format_list(FUNCTION_ARITIES, len(FUNCTION_ARITIES))
        reason = f"{quote_text(name)} is not a function. The functions are {names}."
        raise _make_error(text, function.col_offset, reason)
    minimum, maximum = FUNCTION_ARITIES[name]
    if not minimum <= argument_count <= maximum:
        expected = f"{minimum}{' or more' if maximum > minimum else ''}"
        reason = f"The number of values for {name} is {argument_count}; expected {expected}."
        raise _make_error(text, function.col_offset, reason)
    return ast.copy_location(ast.Name(name), function)
