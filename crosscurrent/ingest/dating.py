"""A record's time, from the columns that hold it."""

import logging
from collections.abc import Callable, Mapping
from datetime import tzinfo
from typing import Any

from crosscurrent.ingest.choosing import Choice
from crosscurrent.ingest.settings import DateOrder, RecordSettings
from crosscurrent.ingest.times import AmbiguousDateError, Time, TimeParser, parse_zone, zone_in_name
from crosscurrent.ingest.values import as_string, is_missing

log = logging.getLogger(__name__)


class TimeReader:
    """`find_order` is asked once, at the first date such as 03/04/2024, for the order that all the dates show."""

    def __init__(self, settings: RecordSettings, find_order: Callable[[], DateOrder | None] | None) -> None:
        self.parser = TimeParser(settings)
        self._settings, self._find_order = settings, find_order
        self._warned: set[str] = set()

    def read(self, values: Mapping[str, Any], choice: Choice, position: str) -> Time | None:
        """Raises AmbiguousDateError, unless nothing but its values made the column the time."""
        if is_missing(value := values.get("time")):
            return None
        try:
            time = self._parse(value, self.zone(values, choice, position))
        except AmbiguousDateError as error:
            if not choice.is_time_inferred:
                raise
            self._warn_once("order", f"{position}: {error}. Until then, such documents are kept without a time")
            return None
        if time is None and (written := as_string(value).strip()[:60]):
            self._warn_once("time", f"{position}: cannot read the time {written!r}; such documents are kept without it")
        return time

    def zone(self, values: Mapping[str, Any], choice: Choice, position: str) -> tzinfo | None:
        """That a column states, or the name of the time's own."""
        if zone := zone_in_name(choice.columns.others["time"][-1]):
            return zone
        if "timezone" not in values or not (written := as_string(values["timezone"]).strip()[:60]):
            return None
        if not (zone := parse_zone(written)):
            advice = f"times that state none are taken as {self._settings.timezone}, by the setting timezone"
            self._warn_once("zone", f"{position}: cannot read the zone {written!r}; {advice}")
        return zone

    def _parse(self, value: Any, zone: tzinfo | None) -> Time | None:
        try:
            return self.parser.parse_strictly(value, zone)
        except AmbiguousDateError:
            find_order, self._find_order = self._find_order, None
            if not (order := find_order and find_order()):
                raise
            self.parser = TimeParser(self._settings.model_copy(update={"date_order": order}))
            return self.parser.parse_strictly(value, zone)

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            log.warning("%s", message)
