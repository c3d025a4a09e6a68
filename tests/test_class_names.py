import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_classes_share_a_name():
    sources = [path for folder in ("optserver", "workers/optserver_worker") for path in (ROOT / folder).rglob("*.py")]
    text = "\n".join(path.read_text() for path in sources if "migrations" not in path.parts)
    counts = Counter(re.findall(r"^class (\w+)", text, re.MULTILINE))
    # The public `Problem` is the core's with `load` added, which the core cannot import.
    assert {name for name, count in counts.items() if count > 1} == {"Problem"}
