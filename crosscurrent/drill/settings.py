"""The job file's `[drill]` table."""

from typing import Literal

from pydantic import Field

from crosscurrent.settings import Settings


class DrillSettings(Settings):
    themes: int = Field(0, ge=0, description="Drill this many of the largest themes periodically; 0 is off")
    every_seconds: float = Field(3_600, gt=0, description="Time between periodic drills")
    model: Literal["lda", "blda", "rhdp"] = "blda"
    max_documents: int = Field(20_000, ge=10, description="A periodic drill reads a theme's latest documents")
