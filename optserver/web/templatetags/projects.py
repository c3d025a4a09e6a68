import json

from django import template

from optserver.core import limits
from optserver.findings import run_summaries
from optserver.web.forms import cells

register = template.Library()
register.filter("exact", cells.show)
register.filter("as_json", json.dumps)
register.filter("choices", cells.show_choices)
register.filter("rule", cells.show_rule)
register.filter("standing", run_summaries.of)


@register.simple_tag
def most_project_bytes() -> int:
    return limits.PROJECT_BYTES


@register.simple_tag
def most_read_only_bytes() -> int:
    return limits.READ_ONLY_BYTES
