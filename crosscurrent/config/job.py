"""The job file: its keys, and how it is read and checked."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator
from pydantic_core import ErrorDetails

from crosscurrent.config.alerts import AlertRule, AlertRules
from crosscurrent.errors import UserError
from crosscurrent.ingest.documents import Positions, Reader
from crosscurrent.ingest.kafka.settings import KafkaSettings, SinkSettings
from crosscurrent.ingest.language.settings import TextSettings
from crosscurrent.ingest.settings import RecordSettings
from crosscurrent.ingest.sources import Input, InputShard, ResolvedInput
from crosscurrent.models.blda.settings import BldaSettings
from crosscurrent.models.lda.settings import LdaSettings
from crosscurrent.models.lift.settings import LiftSettings
from crosscurrent.models.mcdmafp.settings import McdmafpSettings
from crosscurrent.models.rhdp.settings import RhdpSettings
from crosscurrent.models.settings import ModelSettings
from crosscurrent.query.filters.settings import Watches
from crosscurrent.settings import Settings, located

if TYPE_CHECKING:
    from crosscurrent.models.contract import Model

# What was learned under one value of these means nothing under another.
FIXED_SETTINGS = ("model", "topics", "segmenter", "stemming", "embeddings")
# Attributes may hold personal data, and other word rules would orphan the words that a model has learned.
_OFF_IN_FORMAT_1 = {"attributes": (), "language_rules": False}
_MODELS_THAT_USE = {
    "topics": ("mcdmafp", "lda", "blda"),
    "resolution": ("lift", "rhdp"),
    "themes": ("lift", "lda", "blda"),
    "seed_topics": ("lift",),
    "embeddings": ("lift", "rhdp"),
    "mentions": ("lift",),
}

SettingsType = TypeVar("SettingsType", bound=Settings)

_Ports = Annotated[
    list[Annotated[int, Field(ge=1, le=65_535)]],
    BeforeValidator(lambda ports: ports if isinstance(ports, list | tuple) else [ports]),
]


class DrillSettings(Settings):
    """The `[drill]` table."""

    themes: int = Field(0, ge=0, description="Drill this many of the largest themes periodically; 0 is off")
    every_seconds: float = Field(3_600, gt=0, description="Time between periodic drills")
    model: Literal["lda", "blda", "rhdp"] = "blda"
    max_documents: int = Field(20_000, ge=10, description="A periodic drill reads a theme's latest documents")


class NamingSettings(Settings):
    """The `[naming]` table: a language model that names and summarises. Its key is in CROSSCURRENT_NAMING_KEY."""

    url: str = Field(description="An OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1")
    model: str = Field(min_length=1, description="The model to ask there")
    largest: int = Field(50, ge=1, description="Ask about this many of the largest topics, and as many themes")
    timeout_seconds: float = Field(60, gt=0, description="How long to wait for each reply")
    options: dict[str, Any] = Field({"temperature": 0, "max_tokens": 150}, description="Sent with each request")

    @field_validator("url")
    @classmethod
    def _require_public_url(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[^\s@?#/]+(/[^\s?#]*)?", url):
            raise ValueError("should be an http or https address with no password or query")
        return url


class Job(ModelSettings, TextSettings, RecordSettings):
    output: str = Field("", description="The run directory, or an s3:// URL")
    sources: dict[str, Input] = Field(default_factory=dict)
    batch_size: int = Field(
        2_000, ge=1, le=1_000_000, description="Documents a round, at most, for each of a few sources"
    )
    duplicate_horizon: int | None = Field(None, ge=0, description="Judge repeats by this many latest ids alone")
    max_sources: int = Field(50_000, ge=1, description="A record of any further source is rejected")
    stories: bool = Field(True, description="Follow single events in the documents that have times")
    mentions: bool | None = Field(None, description="A topic and a tone for each passage; unset, if there are ratings")
    rating: str | None = Field(None, description="The attribute that holds the rating; unset, one named like a rating")
    tone_model: str | None = Field(None, description="english, or a DistilBERT's name or folder; unset, word lists")
    lead_with: Literal["stories", "topics"] | None = Field(None, description="What views show first; unset, what fits")

    embeddings: str | None = Field(None, description="english, multilingual, or a model's name or folder")
    embedding_actors: int = Field(1, ge=1, description="Processes that embed documents")
    embedding_gpus: float = Field(0, ge=0, description="GPUs that each of them asks Ray for")

    commit_seconds: float = Field(10, ge=0, description="Time between commits; 0 commits every round")
    evaluate_seconds: float = Field(60, gt=0, description="Time between evaluations")
    linger_seconds: float = Field(1, ge=0, description="How long a quiet job lets documents gather for a round")
    grace_seconds: float = Field(120, ge=0, description="How long replaced files stay for their readers")
    retention_days: float | None = Field(None, gt=0, description="Delete results this long after they are stored")

    address: str | None = Field(None, description="A Ray cluster to join; without one, Ray is embedded")
    max_actors: int | None = Field(None, ge=1, description="Of each kind; by default it follows the CPUs")
    actor_cpus: float = Field(0, ge=0, description="CPUs reserved for each ingest and source actor; 0 shares them")
    placement_seconds: float = Field(30, gt=0, description="How long to wait for reserved CPUs or GPUs")
    metrics_port: _Ports | None = Field(None, description="For Prometheus; of a list, the first free one")
    metrics_host: str = Field("127.0.0.1", description="Any other needs a token in CROSSCURRENT_METRICS_TOKEN")

    watches: Watches = Field((), description="Saved filters, each with a name and a `where`")
    alerts: AlertRules = Field((), description="What to be told of, and where")
    sink: SinkSettings | None = None
    naming: NamingSettings | None = None
    drill: DrillSettings = DrillSettings()
    lift: LiftSettings = LiftSettings()
    mcdmafp: McdmafpSettings = McdmafpSettings()
    lda: LdaSettings = LdaSettings()
    blda: BldaSettings = BldaSettings()
    rhdp: RhdpSettings = RhdpSettings()

    @model_validator(mode="before")
    @classmethod
    def _unset_batch_size(cls, values: Any) -> Any:
        """Drop a `batch_size` of None, so that an estimator's parameters can be a job's keys."""
        is_none = isinstance(values, Mapping) and values.get("batch_size", 0) is None
        return {key: value for key, value in values.items() if key != "batch_size"} if is_none else values

    @field_validator("output", mode="before")
    @classmethod
    def _locate_output(cls, output: Any, info: ValidationInfo) -> Any:
        return located(os.fspath(output), info) if output and isinstance(output, str | os.PathLike) else output

    @field_validator("embeddings")
    @classmethod
    def _locate_embeddings(cls, name: str | None, info: ValidationInfo) -> str | None:
        """Resolve the embedding model's name. The full name is stored, so an alias cannot come to mean another."""
        if not name:
            return None
        from crosscurrent.ingest.embedding import model_name

        is_folder = name.lower() not in ("english", "multilingual") and Path(located(name, info)).is_dir()
        return model_name(located(name, info) if is_folder else name)

    @field_validator("tone_model")
    @classmethod
    def _locate_tone_model(cls, name: str | None, info: ValidationInfo) -> str | None:
        return located(name, info) if name and Path(located(name, info)).is_dir() else name or None

    @field_validator("seed_topics", mode="before")
    @classmethod
    def _read_code_frame(cls, seeds: Any, info: ValidationInfo) -> Any:
        """Read the seeds from the spreadsheet that a string names. In a list, a string is a seed's name."""
        if isinstance(seeds, str | os.PathLike):
            from crosscurrent.ingest.code_frame import read_code_frame

            return read_code_frame(Path(located(os.fspath(seeds), info)))
        return [{"name": s} if isinstance(s, str) else s for s in seeds] if isinstance(seeds, list | tuple) else seeds

    @model_validator(mode="after")
    def _suits_the_model(self) -> Self:
        for key, models in _MODELS_THAT_USE.items():
            if self.model not in models and getattr(self, key) not in (False, Job.model_fields[key].default):
                raise ValueError(f"{key} has no effect on the model {self.model}: it is for {', '.join(models)}")
        if self.tone_model and self.mentions is False:
            raise ValueError("tone_model has no effect without mentions")
        if self.mentions and self.themes:
            raise ValueError("themes has no effect with mentions, where each subject is its own theme")
        return self

    def input(self, name: str) -> ResolvedInput:
        """Return an input with its record settings: the job's, except where it has its own."""
        own = self.sources[name]
        chosen = {
            key: getattr(own if key in own.model_fields_set else self, key) for key in RecordSettings.model_fields
        }
        return ResolvedInput(name, own, RecordSettings(**chosen), self.output)

    def input_shards(self) -> list[InputShard]:
        return [InputShard(name, shard) for name in sorted(self.sources) for shard in range(self.sources[name].shards)]

    def open_reader(self, until_idle: bool, shard: InputShard, positions: Positions) -> Reader:
        return self.input(shard.input).open(shard.shard, positions, until_idle)

    def build_model(self) -> "Model":
        """Build the job's model. It is the same in every process, since seed words travel with the settings."""
        from crosscurrent.ingest.text import Tokenizer
        from crosscurrent.models.registry import build_model

        languages = [self.language] if self.language else []
        hash_words = partial(Tokenizer(self).hash_words, languages=languages)
        if not self.mentions:
            return build_model(self, hash_words)
        from crosscurrent.ingest.mentions.reading import PassageReader
        from crosscurrent.models.mentions.model import build

        return build(self, hash_words, PassageReader(Tokenizer(self)).read_seed)

    def with_mentions(self, rated: bool) -> Self:
        """Return the job with `mentions` decided, if it was unset, by whether the documents have ratings."""
        wanted = (rated or bool(self.tone_model)) and self.model == "lift" and self.themes is None
        return self if self.mentions is not None else self.model_copy(update={"mentions": wanted})

    def resuming(self, stored: Mapping[str, Any]) -> Self:
        """Return the job as it goes on with a run that has documents, and so has mentions for good or never."""
        had = bool(stored.get("mentions"))
        if self.mentions not in (None, had):
            raise UserError(
                f"mentions cannot change on a stored run: this one was made {'with' if had else 'without'} them. "
                "Leave the setting out, or choose a new output."
            )
        return self.model_copy(update={"mentions": had})

    def stored(self) -> dict[str, Any]:
        """Return the settings for the manifest, as plain JSON with no secret."""
        return self.model_dump(mode="json", exclude={"output", "address"})

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any]) -> Self:
        """Rebuild enough of a job to open its model again. Its inputs and sink are left out."""
        kept = {key: value for key, value in settings.items() if key not in ("sources", "sink")}
        return validated(cls, kept).continuing(settings)

    def chosen(self) -> dict[str, Any]:
        """Return the settings that differ from the defaults."""
        return self.model_dump(exclude_defaults=True)

    def continuing(self, stored: Mapping[str, Any]) -> Self:
        """Return the job as it resumes a stored run: what that run did without stays off, unless asked for."""
        earlier = stored.get("sources", {})
        sources = {name: source.continuing(earlier.get(name)) for name, source in self.sources.items()}
        if not stored:
            return self.model_copy(update={"sources": sources})
        off = {
            key: value
            for key, value in _OFF_IN_FORMAT_1.items()
            if key not in self.model_fields_set and stored.get(key, value) in (value, [])
        }
        return self.model_copy(update={"sources": sources} | off)

    def require_compatible(self, stored: Mapping[str, Any]) -> None:
        for key in FIXED_SETTINGS:
            if key in stored and stored[key] != getattr(self, key):
                raise UserError(
                    f"{key} cannot change on a stored run: it was {stored[key]!r} and is now {getattr(self, key)!r}. "
                    "Set it back, or choose a new output."
                )


def load_job(path: str | os.PathLike[str], overrides: Iterable[str] = ()) -> Job:
    path = Path(path)
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    return _complete(validated(Job, overridden(table, overrides), folder=path.resolve().parent), str(path))


def job_from(job: str | os.PathLike[str] | Mapping[str, Any]) -> Job:
    """Return the job given by a job file, or by a mapping of its keys."""
    return _complete(validated(Job, job), "the job") if isinstance(job, Mapping) else load_job(job)


def _complete(job: Job, name: str) -> Job:
    if not job.output:
        raise UserError(f'{name} names no output. Add a line such as: output = "runs/news"')
    if not job.sources:
        raise UserError(f"{name} has no sources. Add a [sources.NAME] table with `files`, `kafka` or `feeds`.")
    return job


def overridden(table: dict[str, Any], assignments: Iterable[str]) -> dict[str, Any]:
    """Apply `--set KEY=VALUE`, where the key may be dotted and the value is TOML or a bare string."""
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise UserError(f"--set takes KEY=VALUE, not {assignment!r}")
        *parents, leaf = key.split(".")
        inner = table
        for parent in parents:
            inner = inner.setdefault(parent, {})
            if not isinstance(inner, dict):
                raise UserError(f"--set {key}: {parent} is not a table")
        try:
            inner[leaf] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            inner[leaf] = text
    return table


def validated(kind: type[SettingsType], values: Mapping[str, Any], folder: Path | None = None) -> SettingsType:
    """Validate settings, or raise UserError. Paths in the values are relative to `folder`."""
    try:
        return kind.model_validate(values, context={"folder": folder or Path.cwd()})
    except ValidationError as error:
        raise UserError("; ".join(map(_explain, error.errors()))) from None


def _explain(problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        known = {*Job.model_fields, *Input.model_fields, *KafkaSettings.model_fields, *AlertRule.model_fields}
        close = difflib.get_close_matches(
            str(problem["loc"][-1]).lower(), known - {problem["loc"][-1]}, n=1, cutoff=0.7
        )
        return f"unknown setting {key}" + (f" (did you mean {close[0]}?)" if close else "")
    reason = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    # Only numbers and choices are repeated: other values could be secrets.
    is_plain = isinstance(problem["input"], int | float) or problem["type"] == "literal_error"
    return (f"{key}: {reason}" if key else reason) + (f", not {problem['input']!r}" if is_plain else "")
