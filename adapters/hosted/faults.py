"""What went wrong with a request, and whether trying again can help."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any, Literal

from yoked.adapters.hosted.bodies import count, dig, entries, text

Remedy = Literal["retry", "slow down", "drop logprobs", "refused", "stop session", "stop model"]
_EMPTY_ACCOUNT = re.compile(
    r"insufficient_quota|billing_hard_limit|credit balance|billing_error|PerDay|per day", re.IGNORECASE
)
_BAD_KEY = re.compile(r"api[ _-]?key|authentication|unauthenticated", re.IGNORECASE)
_FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")
_BY_NAME = {
    429: ("rate_limit", "resource_exhausted", "too many requests", "rate limit"),
    401: ("authentication", "invalid_api_key", "permission", "not_found"),
    400: ("invalid_request", "invalid_argument", "context_length"),
}


class Fault(Exception):
    def __init__(self, remedy: Remedy, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.remedy, self.wait_s = remedy, wait_s


def judge(status: int, headers: Mapping[str, str], content: str) -> dict[str, Any]:
    """Return the JSON of a good response, and raise `Fault` for any other."""
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = None
    error = dig(body, "error") or dig(body, 0, "error") or dig(body, "choices", 0, "error")
    if status < 300 and not error:
        if isinstance(body, dict):
            return body
        raise Fault("retry", f"the body is not JSON: {content[:2000]}")
    detail = json.dumps(error) if error else content
    if status < 300:  # a gateway's error inside a 200
        code = count(error, "code") or count(error, "status") or str(dig(error, "code"))
        named = (number for number, names in _BY_NAME.items() if any(name in detail.casefold() for name in names))
        status = int(code) if re.fullmatch(r"[45]\d\d", str(code)) else next(named, 500)
    message = f"HTTP {status}: {text(error, 'message') or detail[:2000]}"
    if status == 402 or (status < 500 and _EMPTY_ACCOUNT.search(detail)):
        raise Fault("stop model", f"the account's credit or daily quota is used up ({message})")
    if status == 429:
        raise Fault("slow down", message, _wait(headers, error))
    if status in (408, 409, 425) or (status >= 500 and status != 501):
        raise Fault("retry", message, _wait(headers, error))
    if re.search(r"log[_ -]?prob", detail, re.IGNORECASE):
        raise Fault("drop logprobs", message)
    if text(error, "code") in _FILTERED:
        raise Fault("refused", text(error, "code"))
    raise Fault("stop model" if status in (401, 403, 404) or _BAD_KEY.search(detail) else "stop session", message)


def _wait(headers: Mapping[str, str], error: Any) -> float | None:
    lower = {name.lower(): value for name, value in headers.items()}
    delays = [text(detail, "retryDelay").removesuffix("s") for detail in entries(error, "details")]
    for hint, scale in ((lower.get("retry-after-ms"), 1000), (lower.get("retry-after"), 1), *((d, 1) for d in delays)):
        if hint and re.fullmatch(r"\d{1,9}(\.\d+)?", hint):
            return float(hint) / scale
        if hint and (date := email.utils.parsedate_tz(hint)) and 1970 <= date[0] <= 9999:
            return max(email.utils.mktime_tz(date) - time.time(), 0)
    return None
