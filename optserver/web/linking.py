"""Joins a script or a style sheet with all that it imports, so that a browser needs one request for it.

The sources are ordinary ES modules and CSS. A request costs a browser more than most of them take to run, and a
bundler would put a build between a clone and a running server. Scripts keep to `import { a } from "./b.js";` and to
`export` before a function, a class or a const, without cycles; anything else is refused here.
"""

import posixpath
import re
from collections.abc import Callable
from graphlib import TopologicalSorter

Read = Callable[[str], str]
"""The text at an address."""

_STYLE_IMPORT = re.compile(r'^@import "(.+)";$', re.MULTILINE)
_IMPORT = re.compile(r'^import \{([\w\s,]*)\} from "(.+)";$', re.MULTILINE)
_LATER_IMPORT = re.compile(r'\bimport\("(\..+?)"\)')
_EXPORT = re.compile(r"^export (?=(?:async function|function|class|const) (\w+|\[[\w\s,]*\]))", re.MULTILINE)
_MODULE_SYNTAX = re.compile(r"^(?:import|export)\b.*", re.MULTILINE)


def linked_style(address: str, read: Read) -> str:
    return _STYLE_IMPORT.sub(lambda found: linked_style(_beside(address, found[1]), read), read(address))


def linked_script(address: str, read: Read) -> str:
    """Each module keeps its own scope, and runs once on a page, however many of the page's scripts hold it."""
    if not _MODULE_SYNTAX.search(read(address)):
        return read(address)
    modules = [_as_function(one, read) for one in TopologicalSorter(_imports_from(address, read)).static_order()]
    exported = f'export const {{ {", ".join(_exports(read(address)))} }} = await linked["{address}"];\n'
    return "\n".join(["const linked = (globalThis.linkedModules ??= {});", *modules, exported])


def _imports_from(address: str, read: Read) -> dict[str, list[str]]:
    graph: dict[str, list[str]] = {}
    waiting = [address]
    while waiting:
        if (module := waiting.pop()) not in graph:
            graph[module] = [_beside(module, path) for _, path in _IMPORT.findall(read(module))]
            waiting += graph[module]
    return graph


def _as_function(address: str, read: Read) -> str:
    def taken(found: re.Match[str]) -> str:
        other = _beside(address, found[2])
        if missing := set(re.findall(r"\w+", found[1])) - set(_exports(read(other))):
            raise SyntaxError(f"{address}: {other} does not export {', '.join(sorted(missing))}")
        return f'const {{{found[1]}}} = await linked["{other}"];'

    source = read(address)
    body = _EXPORT.sub("", _IMPORT.sub(taken, source))
    if left := _MODULE_SYNTAX.search(body):
        raise SyntaxError(f"{address}: cannot link `{left[0]}`")
    body = _LATER_IMPORT.sub(lambda found: f'import("{_beside(address, found[1])}")', body)
    return f'linked["{address}"] ??= (async () => {{\n{body}\nreturn {{ {", ".join(_exports(source))} }};\n}})();\n'


def _exports(source: str) -> list[str]:
    return re.findall(r"\w+", " ".join(_EXPORT.findall(source)))


def _beside(address: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(address), path))
