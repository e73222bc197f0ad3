"""A record's time, from the columns that hold it."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from crosscurrent.ingest.choosing import Choice
from crosscurrent.ingest.settings import DateOrder, RecordSettings
from crosscurrent.ingest.times import AmbiguousDateError, Time, TimeParser, UnclearZoneError
from crosscurrent.ingest.values import as_string, is_missing
from crosscurrent.ingest.zones import zone_in_name

log = logging.getLogger(__name__)


class TimeReader:
    """Reads a date such as 03/04/2024 in the one order that fits all the input's dates.

    `find_order` looks through them, and is asked once. A stream has none, and goes by the dates that it has seen.
    """

    def __init__(self, settings: RecordSettings, find_order: Callable[[], DateOrder | None] | None) -> None:
        self.parser = TimeParser(settings)
        self._settings, self._find_order = settings, find_order
        self._is_stream = find_order is None
        self._warned: set[type] = set()

    def read(self, values: Mapping[str, Any], choice: Choice, position: str) -> Time | None:
        """Return a record's time, if it has one. Raises AmbiguousDateError, except in a stream."""
        if is_missing(value := values.get("time")):
            return None
        zone = zone_in_name(choice.columns.others["time"][-1]) or as_string(values.get("timezone")).strip()[:60]
        try:
            if (time := self._parse(value, zone)) is None and (written := as_string(value).strip()[:60]):
                raise ValueError(f"cannot read the time {written!r}")
        except (AmbiguousDateError, UnclearZoneError, ValueError) as error:
            if isinstance(error, AmbiguousDateError) and not (self._is_stream or choice.is_time_inferred):
                raise
            if type(error) not in self._warned:
                self._warned.add(type(error))
                log.warning("%s: %s. Such documents are kept without their time", position, error)
            return None
        return time

    def _parse(self, value: Any, zone: str) -> Time | None:
        try:
            return self.parser.parse_strictly(value, zone)
        except AmbiguousDateError:
            find_order, self._find_order = self._find_order, None
            if not (order := find_order() if find_order else self._is_stream and self.parser.shown_order()):
                raise
            settled = TimeParser(self._settings.model_copy(update={"date_order": order}))
            self.parser = self.parser if self._is_stream else settled
            return settled.parse_strictly(value, zone)
