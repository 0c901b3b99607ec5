"""The base of every group of settings. docs/reference/settings.md describes each setting."""

from typing import Annotated, Any, ClassVar, NoReturn, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..errors import InputError

# A description completes the sentence "Set it to ...".
Switch = Annotated[bool, Field(description="true or false")]
Count = Annotated[int, Field(ge=0, description="a whole number of at least 0")]
Size = Annotated[int, Field(ge=1, description="a whole number of at least 1")]
Share = Annotated[float, Field(ge=0, le=1, description="a number from 0 to 1")]


class Settings(BaseModel):
    """A frozen group of settings, which refuses a bad value with the remedy."""

    model_config = ConfigDict(frozen=True, strict=True)
    prefix: ClassVar[str] = ""

    def __init__(self, **values: Any) -> None:
        """Values for other groups of settings are ignored."""
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        try:
            super().__init__(**plain)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            self.refuse(name, plain[name], type(self).model_fields[name].description)

    def changed(self, **values: Any) -> Self:
        """A copy with these values, which are checked too."""
        return type(self)(**dict(self) | values)

    @classmethod
    def refuse(cls, name: str, value: object, expected: str | None) -> NoReturn:
        """Raise the error for a setting that has a bad value."""
        raise InputError(
            f"The reliable_ner setting {cls.prefix}{name} is {value!r}. Set it to {expected}."
        ) from None
