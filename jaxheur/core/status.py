"""Why a run ended."""

import enum


class Status(enum.IntEnum):
    """Why a run ended. The numbers are stored, and never change."""

    RUNNING = 0
    BUDGET = 1
    TARGET = 2
    STALLED = 3
    CONVERGED = 4
    TIME_LIMIT = 5
    INFEASIBLE = 6
    FAILED = 7
    STOPPED = 8

    @property
    def advice(self) -> str:
        """What happened, and what to try."""
        return _ADVICE[self]

    def __str__(self) -> str:
        return self.name.lower()


_ADVICE = {
    Status.RUNNING: "The run has budget left.",
    Status.BUDGET: "The budget is spent.",
    Status.TARGET: "The target was reached.",
    Status.STALLED: "The best value stopped improving. Try restarts or a larger population.",
    Status.CONVERGED: "The population stopped changing. Lower the threshold to go on for longer.",
    Status.TIME_LIMIT: "The time limit passed before the budget was spent.",
    Status.STOPPED: "The callback stopped the run.",
    Status.INFEASIBLE: (
        "No point met the constraints; x violates them least. Check their signs "
        "(inequality(x) <= 0 is feasible), or raise the budget."
    ),
    Status.FAILED: (
        "Every evaluation was NaN or infinitely bad. Call the objective on a point of the space "
        "to see why."
    ),
}
