from tests.web.rules import CODER, EDITOR, USER, VIEWER, Rule

RULES = {
    "home": USER,
    "examples": EDITOR,
    "example-add": Rule(EDITOR, arguments={"example": "zdt1"}),
    "project-create": EDITOR,
    "project-from-file": EDITOR,
    "pasted-variables": Rule(USER, body={"table": "x\t0\t1"}),
    "project": VIEWER,
    "project-edit": EDITOR,
    "project-start": Rule(EDITOR, body={"run.budget": "5"}),
    "project-try": Rule(EDITOR, body={"design.x1": "0", "design.x2": "1"}),
    "project-problem": VIEWER,
    "project-files": VIEWER,
    "file-upload": Rule(CODER, body={"listing": '[["a.py", 1]]', "bundle": b"1"}),
    "file-change": Rule(CODER, body={"toggle": "solve.py"}),
    "file": Rule(VIEWER, post=CODER, query="path=solve.py", body={"path": "new.py", "text": "1", "version": ""}),
    "file-download": VIEWER,
    "run-continue": EDITOR,
    "run-optimize": EDITOR,
    "run-rename": Rule(EDITOR, body={"name": "wide bounds"}),
}
