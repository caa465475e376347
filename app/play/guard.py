"""Keeps other sites out. Any page open in the user's browser can send requests to 127.0.0.1."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MAX_BODY_BYTES = 4096

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, for a tunnel
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
    response = _objection(request) or await answer(request)
    response.headers.update(_HEADERS)
    return response


def _objection(request: Request) -> Response | None:
    headers = request.headers
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):  # another site's name that has been pointed at this machine
        return refusal(403, "This page answers only as 127.0.0.1 or localhost.")
    is_link = request.scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    is_foreign = headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not is_link
    if is_foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "Requests from other sites are refused.")
    if request.method != "POST":
        return None
    if headers.get("content-type", "").split(";")[0].strip().lower() != "application/json":  # a form cannot send it
        return refusal(415, "A request must be sent as application/json.")
    length = headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
        return refusal(413, f"A request must state its length, of at most {MAX_BODY_BYTES} bytes.")
    return None
