"""From a formula's text to its instructions, in postfix order. Python's parser gives the precedence."""

import ast
import difflib
import math
import re
from dataclasses import dataclass

from optserver_worker.formula.operations import FUNCTIONS, FormulaError

LONGEST_FORMULA = 10_000  # characters
KEYWORDS = frozenset({"and", "or", "not", "if", "else", "in"})
BOOLEANS = {"True": True, "true": True, "False": False, "false": False}
TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)`
      | (?P<text>'[^']*'|"[^"]*")
      | (?P<number>(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9][0-9_]*)(?:[eE][+-]?[0-9]+)?)
      | (?P<function>[^\W\d]\w*(?=\s*\())
      | (?P<name>[^\W\d]\w*(?:\.[^\W\d]\w*)*)
      | (?P<symbol>\*\*|//|[<>=!]=|[-+*/%<>(),\[\]])
      | (?P<other>\S)""",
    re.VERBOSE,
)
ADVICE = {
    "^": "write ** for a power, not ^",
    "=": "write == to compare, not =",
    "&": "write and, not &",
    "|": "write or, not |",
    "!": "write not, not !",
    "`": "a name in backticks is empty or not closed",
    "'": "a quotation mark is not closed",
    '"': "a quotation mark is not closed",
}
SYMBOLS: dict[type[ast.AST], str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.In: "in", ast.NotIn: "not in", ast.And: "and", ast.Or: "or"},
    **{ast.Not: "not", ast.USub: "negative", ast.UAdd: "positive"},
}


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Constant:
    value: bool | int | float | str


@dataclass(frozen=True)
class Apply:
    """Takes the last `count` values off the stack, and puts back what `operation` makes of them."""

    operation: str
    count: int


Instruction = Name | Constant | Apply
PI = Name("pi")


def parse_formula(text: str) -> list[Instruction]:
    if len(text) > LONGEST_FORMULA:
        raise FormulaError(f"a formula may have at most {LONGEST_FORMULA:,} characters")
    if not text.strip():
        raise FormulaError("the formula is empty")
    source, leaves = _replace_leaves(text)
    try:
        pending = [ast.parse(source, mode="eval").body]
    except SyntaxError as error:
        raise FormulaError(
            "the formula is nested too deeply" if "nested" in error.msg else _explain_syntax(source)
        ) from None
    except (RecursionError, MemoryError):
        raise FormulaError("the formula is nested too deeply; write a long sum as sum(a, b, c)") from None
    backwards: list[Instruction] = []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and node.id in leaves:
            backwards.append(leaves[node.id])
            continue
        operation, operands = _split_node(node)
        if operation not in ("==", "!=", "in", "not in", "list"):
            _refuse_text([leaves.get(getattr(operand, "id", "")) for operand in operands])
        backwards.append(Apply(operation, len(operands)))
        pending += operands
        if len(backwards) > LONGEST_FORMULA:
            raise FormulaError("the formula is nested too deeply")
    _refuse_text([backwards[0]])
    return backwards[::-1]


def _replace_leaves(text: str) -> tuple[str, dict[str, Name | Constant]]:
    """Python source with a stand-in for each name and constant, so that `lambda` and `µ` are names like any other."""
    words: list[str] = []
    leaves: dict[str, Name | Constant] = {}
    for token in TOKEN.finditer(text):
        kind, word = token.lastgroup, token[0]
        if kind == "other":
            raise FormulaError(ADVICE.get(word, f"a formula cannot hold {word!r}; put such a name in backticks"))
        if kind == "function" and word not in KEYWORDS and word not in FUNCTIONS:
            close = difflib.get_close_matches(word.lower(), FUNCTIONS, 1)
            advice = f"did you mean '{close[0]}'?" if close else f"there are {', '.join(FUNCTIONS)}"
            raise FormulaError(f"there is no function '{word[:40]}'; {advice}")
        if kind not in ("symbol", "function") and word not in KEYWORDS:
            word = f"_{len(leaves)}"
            leaves[word] = _read_leaf(token)
        words.append(word)
    return " ".join(words), leaves


def _read_leaf(token: re.Match[str]) -> Name | Constant:
    word = token[0]
    if token.lastgroup == "text":
        return Constant(word[1:-1])
    if token.lastgroup != "number":
        return Constant(BOOLEANS[word]) if word in BOOLEANS else Name(token["quoted"] or word)
    try:
        number = float(word)
    except ValueError:
        raise FormulaError(f"{word[:40]} is not a number") from None
    if math.isinf(number):
        raise FormulaError(f"{word[:40]} is too large a number")
    return Constant(int(number) if word.replace("_", "").isdigit() else number)


def _split_node(node: ast.expr) -> tuple[str, list[ast.expr]]:
    match node:
        case ast.BinOp(left, op, right):
            return SYMBOLS[type(op)], [left, right]
        case ast.UnaryOp(op, operand):
            return SYMBOLS[type(op)], [operand]
        case ast.BoolOp(op, values):
            return SYMBOLS[type(op)], values
        case ast.IfExp(test, body, orelse):
            return "if", [test, body, orelse]
        case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.List(items) | ast.Tuple(items)]) if items:
            return SYMBOLS[type(op)], [left, *items]
        case ast.Compare(left, [op], [right]):
            if isinstance(op, ast.In | ast.NotIn):
                raise FormulaError("'in' takes values in brackets, such as kernel in ['poly', 'rbf']")
            return SYMBOLS[type(op)], [left, right]
        case ast.Compare(left, ops, rights):
            links = zip([left, *rights], ops, rights, strict=False)
            return "and", [ast.Compare(first, [op], [second]) for first, op, second in links]
        case ast.List(items) | ast.Tuple(items) if items:
            return "list", items
        case ast.Subscript(value, index):
            return "index", [value, index]
        case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
            FUNCTIONS[name].check_count(name, len(arguments))
            return name, arguments
    raise FormulaError("this is not a formula: an operator or a value is missing")


def _refuse_text(operands: list[Instruction | None]) -> None:
    for operand in operands:
        if isinstance(operand, Constant) and isinstance(operand.value, str):
            raise FormulaError(f"the text {operand.value[:40]!r} can only be compared; a name goes in backticks")


def _explain_syntax(source: str) -> str:
    if source.count("(") != source.count(")") or source.count("[") != source.count("]"):
        return "the formula's brackets do not match"
    if re.search(r"_\d+ _\d", source):
        return "an operator is missing between two values; a name with spaces goes in backticks"
    return "this is not a formula: an operator or a value is missing"
