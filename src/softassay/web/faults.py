"""Every refusal as `{"error": {"code", "text"}}`, in the language of the request."""

import json
from collections.abc import Mapping

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from softassay.errors import InputError
from softassay.messages import Message, say
from softassay.messages.remedies import remedy_for


class Fault(BaseModel):
    code: str
    text: str


class Refused(BaseModel):
    """The request was refused, and `error.text` says why."""

    error: Fault


class Refusal(InputError):
    """An `InputError` whose status is not the usual 422."""

    def __init__(self, status: int, message: Message, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message.code, **message.params)
        self.status, self.headers = status, headers


def worded(message: Message) -> dict[str, str]:
    return {"code": message.code, "text": str(message)}


def answer(refusal: Refusal) -> Response:
    # Escaped to ASCII, because the text may quote half a surrogate pair from the request.
    body = json.dumps({"error": worded(refusal.message)})
    return Response(body, refusal.status, refusal.headers, "application/json")


async def handle_fault(request: Request, error: Exception) -> Response:
    return answer(_as_refusal(request, error))


def _as_refusal(request: Request, error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException(__cause__=Refusal() as cause):  # FastAPI wraps what is raised as it reads a body.
            return cause
        case InputError():
            return Refusal(422, error.message)
        case RequestValidationError():
            return Refusal(422, _first_fault(error))
        case HTTPException(status_code=404):
            return Refusal(404, say("web.not_found", path=request.url.path[:200]))
        case HTTPException(status_code=405):
            return Refusal(405, say("web.wrong_method", method=request.method), error.headers)
        case HTTPException():
            return Refusal(error.status_code, say("web.unreadable", cause=error.detail), error.headers)
    raise error


def _first_fault(error: RequestValidationError) -> Message:
    fault = error.errors()[0]
    if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
        return cause.message
    if fault["type"] == "json_invalid":
        return say("web.not_json", cause=str(cause), position=fault["loc"][-1])
    if isinstance(fault.get("input"), bytes):
        return say("web.not_sent_as_json")
    place = ".".join(map(str, fault["loc"]))[:200]
    if fault["type"] == "missing":
        return say("web.missing", place=place)
    if fault["type"] == "extra_forbidden":
        return say("web.unexpected", place=place)
    return say("web.invalid", place=place, cause=remedy_for(fault))
