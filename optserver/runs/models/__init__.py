from optserver.runs.models.evaluation import Attempt, Evaluation
from optserver.runs.models.licence import HeldSeats, Licence
from optserver.runs.models.maps import Dataset, DatasetGeneration, MapFrame
from optserver.runs.models.notification import Destination, Notification, Occasion, Subscription
from optserver.runs.models.project import Project
from optserver.runs.models.run import Checkpoint, Event, Generation, Run
from optserver.runs.models.sharing import Note, ShareLink, Shortlisted
from optserver.runs.models.study import Study
from optserver.runs.models.worker import Worker, WorkerHealth

__all__ = [
    "Attempt",
    "Checkpoint",
    "Dataset",
    "DatasetGeneration",
    "Destination",
    "Evaluation",
    "Event",
    "Generation",
    "HeldSeats",
    "Licence",
    "MapFrame",
    "Note",
    "Notification",
    "Occasion",
    "Project",
    "Run",
    "ShareLink",
    "Shortlisted",
    "Study",
    "Subscription",
    "Worker",
    "WorkerHealth",
]
