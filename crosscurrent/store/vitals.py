"""What a live job says of itself between commits. It is no part of any commit, and only ever informs."""

from collections import defaultdict

from pydantic import BaseModel

from crosscurrent.filesystem import Folder
from crosscurrent.logs import counted

PLACES_LINE = "Actors: "  # starts the log's line that says where they are
_PATH = "vitals.json"


class Vitals(BaseModel):
    time: float = 0.0
    stage: str | None = None  # that the job is stalled in, if it is
    since: float | None = None  # when it last got further, if it is stalled
    lag: dict[str, int] = {}  # by input
    actors: dict[str, str] = {}  # the node of each

    def describe_stall(self) -> str:
        waiting = f", with {counted(sum(self.lag.values()), 'record')} waiting" if self.lag else ""
        return f"Still in the stage {self.stage} after {self.time - (self.since or self.time):,.0f} s{waiting}."


def describe_places(actors: dict[str, str]) -> str:
    by_node = defaultdict(list)
    for actor, node in actors.items():
        by_node[node].append(actor)
    return "; ".join(f"{', '.join(own)} on {node}" for node, own in sorted(by_node.items()))


def write_vitals(folder: Folder, vitals: Vitals) -> None:
    folder.fs.pipe_file(folder.url(_PATH), vitals.model_dump_json().encode())


def read_vitals(folder: Folder) -> Vitals:
    """Return empty vitals where there are none, or where they are being written."""
    try:
        return Vitals.model_validate_json(folder.read(_PATH))
    except (OSError, ValueError):
        return Vitals()
