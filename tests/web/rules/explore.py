from tests.web.rules import EDITOR, SHARED, VIEWER, Rule

RUN = "/api/v1/runs/{run_id}"
SCATTER = {"scatter": {"x1": 0.01}}

RULES = {
    "run-explore": SHARED,
    "run-explore-answer": Rule(SHARED, arguments={"question": "overview"}),
    f"POST {RUN}/predictions": Rule(VIEWER, body={"designs": [{"x1": 0.5, "x2": 0.5}]}),
    f"GET {RUN}/models": VIEWER,
    f"GET {RUN}/active-constraints": VIEWER,
    f"POST {RUN}/tolerances": Rule(VIEWER, body={}),
    f"GET {RUN}/parts": VIEWER,
    f"POST {RUN}/parts": Rule(EDITOR, body=SCATTER | {"count": 2}),
    f"POST {RUN}/keep-share": Rule(EDITOR, body={"share": 0.99}),
}
