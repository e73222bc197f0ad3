"""scikit-learn's conventions for parameters, without needing scikit-learn."""

import inspect
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd

from crosscurrent.errors import CrosscurrentError, UserError

Documents: TypeAlias = pd.DataFrame | Iterable[str | Mapping[str, Any]]


class NotFittedError(CrosscurrentError, ValueError, AttributeError):
    """Results were asked of an estimator that has seen nothing."""


def not_fitted(message: str = "there are no topics yet: call fit or partial_fit first") -> NotFittedError:
    """Return the error to raise. In a program that uses scikit-learn, it is scikit-learn's `NotFittedError` too."""
    return (_both_errors() if "sklearn" in sys.modules else NotFittedError)(message)


@cache
def _both_errors() -> type[NotFittedError]:
    from sklearn import exceptions

    def reduce(error: Exception) -> Any:
        return not_fitted, error.args

    return type("NotFittedError", (NotFittedError, exceptions.NotFittedError), {"__reduce__": reduce})


class Transformer:
    """scikit-learn's `set_output`, for a class with `get_feature_names_out`."""

    get_feature_names_out: Any

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return an array ("default"), or a data frame of "pandas" or "polars"."""
        if transform not in (None, "default", "pandas", "polars"):
            raise UserError(f'transform should be "default", "pandas" or "polars", not {transform!r}')
        if transform:
            self._sklearn_output_config = {"transform": transform}  # under this name, `clone` copies it
        return self

    def _as_output(self, features: np.ndarray, documents: Documents) -> Any:
        kind = getattr(self, "_sklearn_output_config", {}).get("transform")
        kind = kind or (sys.modules["sklearn"].get_config()["transform_output"] if "sklearn" in sys.modules else None)
        if kind == "polars":
            import polars

            return polars.DataFrame(features, self.get_feature_names_out().tolist(), orient="row")
        if kind == "pandas":
            index = documents.index if isinstance(documents, pd.DataFrame | pd.Series) else None
            return pd.DataFrame(features, index, self.get_feature_names_out())
        return features


class Estimator:
    """An estimator whose named parameters are attributes. Other keyword arguments are kept in `_settings`."""

    _presets: ClassVar[Mapping[str, Any]] = {}  # what the class itself decides
    _settings: dict[str, Any]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in self._given().items())})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return every named parameter, and the other settings that were given."""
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
