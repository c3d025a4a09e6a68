"""A page's script, with a hint for each module that it imports, so that a browser fetches them all at once."""

import posixpath
import re
from functools import cache

from django import template
from django.templatetags.static import static
from django.utils.html import format_html, format_html_join

from optserver.web.static_files import FOLDER

register = template.Library()
_IMPORTED = re.compile(r'^(?:import|\}) [^"\n]*"(\.[^"]+)";$', re.MULTILINE)  # one that it misses only loads later


@register.simple_tag
@cache
def module(name: str) -> str:
    """`{% module "js/run/page.js" %}`"""
    hints = format_html_join("", '<link rel="modulepreload" href="{}">', ([static(one)] for one in _list_imports(name)))
    return format_html('<script type="module" src="{}"></script>{}', static(name), hints)


def _list_imports(name: str) -> list[str]:
    found = [name]
    for importer in found:  # which grows meanwhile
        for path in _IMPORTED.findall((FOLDER / importer).read_text("utf-8")):
            if (imported := posixpath.normpath(posixpath.join(posixpath.dirname(importer), path))) not in found:
                found.append(imported)
    return found[1:]
