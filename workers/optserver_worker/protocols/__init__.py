"""How a command gets its design and gives its result, by file."""

from optserver_worker.protocols import dakota, easy, json_files
from optserver_worker.protocols.exchange import Protocol

PROTOCOLS: dict[str, Protocol] = {"json": json_files, "dakota": dakota, "easy": easy}

PROTOCOL_FILES = frozenset(name for protocol in PROTOCOLS.values() for name in protocol.FILES)


def is_protocol_file(path: str) -> bool:
    """Whether a project's file lies where a protocol has one of its own. An old result must not pass for a new one."""
    return path.removeprefix("wrk/0/") in PROTOCOL_FILES
