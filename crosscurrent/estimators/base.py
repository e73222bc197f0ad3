"""scikit-learn's conventions for parameters, without needing scikit-learn."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self, TypeAlias

import pandas as pd

from crosscurrent.errors import CrosscurrentError

Documents: TypeAlias = pd.DataFrame | Iterable[str | Mapping[str, Any]]


class NotFittedError(CrosscurrentError, AttributeError, ValueError):
    """Results were asked of an estimator that has seen nothing."""


class Estimator:
    """Each named parameter of the constructor is an attribute. Other keyword arguments are kept in `_settings`."""

    _presets: ClassVar[Mapping[str, Any]] = {}  # what the class itself decides
    _settings: dict[str, Any]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._given().items())})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every named parameter, and the other settings that were given."""
        return {name: getattr(self, name) for name in self._defaults() if name not in self._presets} | self._settings

    def set_params(self, **settings: Any) -> Self:
        """Change parameters or any other settings. They are checked when they are next used."""
        for name, value in settings.items():
            if name in self._defaults():
                setattr(self, name, value)
            else:
                self._settings = self._settings | {name: value}
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type="clusterer",
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]) if hasattr(self, "transform") else None,
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True, dict=True),
        )

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}

    def _given(self) -> dict[str, Any]:
        defaults = self._defaults()
        return {
            name: value
            for name, value in self.get_params().items()
            if name not in defaults or type(value) is not type(defaults[name]) or value != defaults[name]
        }
