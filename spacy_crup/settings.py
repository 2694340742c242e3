"""The base of every group of settings.

A setting is declared once, as a field with its type, range, default and docstring. The factories'
signatures, defaults and documentation follow from that.
"""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import wraps
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from spacy_crup.errors import CrupError

Function = Callable[..., Any]
Share = Annotated[float, Field(ge=0, le=1)]
#: Marks a setting that trained weights depend on, so that it cannot change afterwards.
FIXED = Field(frozen=True)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise CrupError(self._explain(error)) from None
        for name, need in self._unmet_needs():
            # Zero and false switch a thing off, which agrees with its having no effect.
            if (value := getattr(self, name)) and value != type(self).model_fields[name].default:
                warnings.warn(f"{name} = {value!r} has no effect without {need}.", stacklevel=2)

    @classmethod
    def of(cls, config: Mapping[str, Any], section: str, name: str = "The config") -> Self:
        """From a section of a config, which errors call `name`."""
        try:
            return cls(**config.get(section, {}))
        except CrupError as error:
            raise CrupError(f"{name}, in [{section}]: {error}") from None

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {name: field.get_default() for name, field in cls.model_fields.items()}

    @classmethod
    def changeable(cls) -> list[str]:
        """The settings that a trained component can still be given."""
        return [name for name, field in cls.model_fields.items() if not field.frozen]

    def _unmet_needs(self) -> Iterator[tuple[str, str]]:
        """The settings that nothing will read, each with what it would need."""
        yield from ()

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            return f"There is no setting '{name}'. The choices are: {', '.join(cls.model_fields)}."
        if first["type"] == "value_error":
            return str(first["ctx"]["error"])
        return f"The setting {name} is {first['input']!r}. {first['msg']}."


def with_settings(retired: Collection[str] = ()) -> Callable[[Function], Function]:
    """Show spaCy the fields of a function's argument `settings` as arguments of their own.

    The `retired` names follow, with a default of None. Those that have a value reach its keywords.
    """

    def decorate(function: Function) -> Function:
        given = dict(inspect.signature(function).parameters)
        given.pop("retired", None)
        last = given.pop("settings")
        schema: type[Settings] = last.annotation
        fields = schema.model_fields
        own = [
            last.replace(name=n, annotation=f.annotation, default=f.default)
            for n, f in fields.items()
        ]
        old = [last.replace(name=name, annotation=Any, default=None) for name in retired]
        signature = inspect.Signature([*given.values(), *own, *old])

        @wraps(function, assigned=("__module__", "__name__", "__qualname__"))
        def registered(*arguments: Any, **keywords: Any) -> Any:
            values = signature.bind(*arguments, **keywords).arguments
            first = [values.pop(name) for name in given]
            kept = {
                name: value for name in retired if (value := values.pop(name, None)) is not None
            }
            return function(*first, schema(**values), **kept)

        lines = [f"{name}: {field.description}" for name, field in fields.items()]
        registered.__doc__ = "\n".join([inspect.getdoc(function) or "", *lines])
        registered.__signature__ = signature  # type: ignore[attr-defined]
        return registered

    return decorate
