"""Reading the JSON files that Yoked stores."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from yoked.core.errors import InputError, Problem
from yoked.core.spec import check_format, first_problem
from yoked.core.text_files import read_text

MAX_RECORD_BYTES = 200_000_000

M = TypeVar("M", bound=BaseModel)


class Record(BaseModel):
    """Something that is stored with a session, a set or an import."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, MAX_RECORD_BYTES))
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise InputError(f"{path}:{line}: this is not valid JSON. Restore it from a copy.") from error


def read_record(path: Path, model: type[M]) -> M:
    data = read_json(path)
    try:
        check_format(data.get("format") if isinstance(data, dict) else None)
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(first_problem(error).at(path)) from error
    except Problem as problem:
        raise InputError(problem.at(path)) from None
