"""YAML to a Document, refusing what is too large or ambiguous before building it."""

import itertools
import warnings
from typing import Any

from ruamel.yaml import YAML, YAMLError, events, nodes
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.reader import ReaderError

from mcsim.common import limits
from mcsim.common.fields import Keys
from mcsim.errors import InputError
from mcsim.runs.config.document import Document

_TEXT = "tag:yaml.org,2002:str"
_LETTERS_A_VALUE = 100  # a long text counts as several values towards the limit
_WHOLE_SIZES = "n_readers", "n0", "n1", "k"


def _parser() -> YAML:
    return YAML(typ="safe", pure=True)


def _check_nesting(content: bytes, name: str) -> None:
    depth = 0
    for event in _parser().parse(content):
        if isinstance(event, events.CollectionStartEvent):
            depth += 1
        elif isinstance(event, events.CollectionEndEvent):
            depth -= 1
        if depth > limits.CONFIG_DEPTH:
            place = f"{name}, line {event.start_mark.line + 1}"
            raise InputError(f"{place}: nesting is past the limit of {limits.CONFIG_DEPTH} levels")


class _Survey:
    """Walks the nodes with aliases expanded: notes lines, and refuses repeats and excess."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.values = 0

    def refuse(self, node: Any, keys: Keys, message: str) -> InputError:
        self.note(node, keys)
        return InputError(self.document.fault(keys, message))

    def note(self, node: Any, keys: Keys) -> None:
        place = f"{self.document.name}, line {node.start_mark.line + 1}"
        self.document.places[tuple(map(str, keys))] = place

    def visit(self, node: Any, keys: Keys) -> None:
        self.values += 1
        if isinstance(node, nodes.ScalarNode):
            self.values += len(node.value) // _LETTERS_A_VALUE
        if self.values > limits.CONFIG_VALUES or len(keys) > limits.CONFIG_DEPTH:
            most = f"{limits.CONFIG_VALUES:,} values or {limits.CONFIG_DEPTH} levels"
            raise self.refuse(node, keys[:1], f"aliases expanded, this is past the limit of {most}")
        if isinstance(node, nodes.MappingNode):
            self.visit_mapping(node, keys)
        elif isinstance(node, nodes.SequenceNode):
            self.check_commas(node, keys)
            for index, item in enumerate(node.value):
                self.note(item, (*keys, index))
                self.visit(item, (*keys, index))
        elif node.tag.endswith(":timestamp") or (keys == ("name",) and node.value):
            node.tag = _TEXT  # no setting is a date, and a name such as 1.10 stays as written

    def visit_mapping(self, node: Any, keys: Keys) -> None:
        first_lines: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, nodes.ScalarNode):
                raise self.refuse(key, keys, "a key must be a plain word")
            inner = (*keys, key.value)
            if key.value in first_lines:
                raise self.refuse(key, inner, f"repeats the key on line {first_lines[key.value]}")
            first_lines[key.value] = key.start_mark.line + 1
            if key.value != "<<":  # which merges another mapping in
                key.tag = _TEXT
            self.note(key, inner)
            self.visit(value, inner)

    def check_commas(self, node: Any, keys: Keys) -> None:
        """Refuse [1,000], [500, 1,500] and [0,5, 1], which have a comma inside a number.

        [50,100] passes, since none of its commas has a space after it.
        """
        neighbours = list(itertools.pairwise(node.value))
        unspaced = [(a, b) for a, b in neighbours if b.start_mark.index - a.end_mark.index == 1]
        others_are_spaced = len(unspaced) < len(neighbours)
        may_be_fraction = not keys or keys[-1] not in _WHOLE_SIZES
        for before, after in unspaced:
            if _may_be_one_number(before.value, after.value, others_are_spaced, may_be_fraction):
                problem = f"'{before.value},{after.value}' could be one number or two"
                fix = "write numbers as 0.5 and 1000, and put a space after a list's commas"
                raise self.refuse(after, keys, f"{problem}; {fix}")


def _may_be_one_number(
    before: Any, after: Any, others_are_spaced: bool, may_be_fraction: bool
) -> bool:
    """Whether a comma between these could be a decimal mark, or one between thousands."""
    if not (isinstance(before, str) and isinstance(after, str) and after.isdigit()):
        return False
    if len(after) > 1 and after.startswith("0"):
        return True
    if not others_are_spaced or not before.lstrip("-").isdigit():
        return False
    return len(after) == 3 or may_be_fraction


def parse_yaml(content: bytes, name: str) -> Document:
    document = Document(name)
    try:
        with warnings.catch_warnings(action="ignore"):
            _check_nesting(content, name)
            parser = _parser()
            root = parser.compose(content)
            if root is not None:
                survey = _Survey(document)
                survey.note(root, ())
                survey.visit(root, ())
                document.data = SafeConstructor(loader=parser).construct_document(root)
    except ReaderError as error:
        raise InputError(
            f"{name}: byte {error.position} is not UTF-8 text; save as UTF-8"
        ) from error
    except YAMLError as error:
        fault = _syntax_fault(error, name)
        if "\N{NO-BREAK SPACE}".encode() in content:
            fault += ". The text has no-break spaces, which YAML does not take for spaces."
        raise InputError(fault) from error
    except InputError:
        raise
    except (ValueError, KeyError, AssertionError) as error:  # a tag or directive that cannot be met
        raise InputError(f"{name}: a value cannot be read: {str(error)[:80]}") from error
    return document


def _syntax_fault(error: Any, name: str) -> str:
    """ruamel's message, with advice on the usual slips. It has no codes to tell them by."""
    mark = getattr(error, "problem_mark", None)
    context = getattr(error, "context_mark", None)
    problem = str(getattr(error, "problem", error))
    if "'\\t'" in problem:
        problem = "YAML takes spaces here, not a tab"
    elif "mapping values are not allowed" in problem:
        problem += "; check the indentation and the space after each colon, here and just above"
    elif mark and context and context.line != mark.line:
        problem += f", {error.context} from line {context.line + 1}"
    return f"{name}, line {mark.line + 1}: {problem}" if mark else f"{name}: {problem}"
