"""What can go wrong on a worker, by who has to act on it."""


class SolverFailure(Exception):
    """The evaluation failed. The message is its reason."""


class TryLater(Exception):
    """The solver cannot run now, as when no licence is free. It costs no budget. The message says why."""


class Interrupted(Exception):
    """The evaluation was ended from outside, so it has no report."""


class Trouble(Exception):
    """The worker, not the design, is at fault: the evaluation is given back and costs no budget."""


class LaunchError(Exception):
    """A worker cannot start or go on. The message says what to install or set."""
