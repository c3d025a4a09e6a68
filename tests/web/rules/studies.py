from optserver.coordinator import studies
from tests.web.rules import EDITOR, VIEWER, Rule

STUDY = "/api/v1/studies/{study_id}"

RULES = {
    "study-new": EDITOR,
    "study": VIEWER,
    "study-export": VIEWER,
    "study-steer": Rule(EDITOR, body={"action": "cancel"}),
    "GET /api/v1/projects/{project_id}/studies": VIEWER,
    "POST /api/v1/projects/{project_id}/studies": Rule(EDITOR, body={"seeds": 1}),
    f"GET {STUDY}": VIEWER,
    f"GET {STUDY}/findings": VIEWER,
    f"DELETE {STUDY}": EDITOR,
    **{f"POST {STUDY}/{action}": EDITOR for action in ("pause", "resume", "cancel")},
}


def arguments(world):
    return {"study_id": studies.start(world.project, None, studies.StudySettings(seeds=1)).pk}
