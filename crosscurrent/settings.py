"""What every group of settings has in common."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationInfo


class Settings(BaseModel):
    """Settings that are frozen, and validated once. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def located(path: str, info: ValidationInfo) -> str:
    """Resolve a path in a job file against the file's folder, which the validation's context names."""
    if "://" in path or path == "-":
        return path
    return str(Path((info.context or {}).get("folder", ""), Path(path).expanduser()))
