"""The requests that the page makes."""

import secrets
import threading
from collections import OrderedDict
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from cluegym.envs.errors import InputError
from cluegym.evaluation.runner import record_lines
from cluegym.play.game_page import page_of
from cluegym.play.gif import gif_of
from cluegym.play.guard import guard, refusal
from cluegym.play.live_game import LiveGame, StaleMove
from cluegym.play.record_file import PAGE, RecordFile, positions_of, seat_named
from cluegym.play.roster import Roster

MAX_LIVE_GAMES = 500
"""Past this many games, the one left alone for longest is forgotten."""

_STATIC = Path(__file__).parent / "static"
# Not left to `mimetypes`: on Windows it may call a script plain text, which browsers then refuse.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class Setup(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    variant: str
    seats: list[str | None]
    viewer: int = 0


class Turn(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    step: int
    move: dict[str, Any] | None = None


def make_app(roster: Roster, records: RecordFile | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)  # its documentation pages load scripts from elsewhere
    app.middleware("http")(guard)
    app.exception_handler(InputError)(_refuse_mistake)
    app.exception_handler(RequestValidationError)(_refuse_malformed)
    app.exception_handler(HTTPException)(lambda _, error: refusal(error.status_code, error.detail))
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _MEDIA_TYPES}

    @app.get("/")
    @app.get("/static/{name}")
    def static(name: str = "index.html") -> Response:
        if name not in files:
            raise HTTPException(404, "The page has no such file.")
        return Response(files[name].read_bytes(), media_type=_MEDIA_TYPES[files[name].suffix])

    @app.get("/api/offer")
    def offer() -> Response:
        file = records and {"name": records.path.name.encode(errors="replace").decode(), "games": len(records.lines)}
        return JSONResponse(roster.offer() | {"records": file})

    _add_live_games(app, roster)
    if records is not None:
        _add_records(app, records)
    return app


def _refuse_mistake(_: Request, error: InputError) -> Response:
    return refusal(409 if isinstance(error, StaleMove) else 400, str(error))


def _refuse_malformed(_: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    where = [part for part in fault["loc"] if isinstance(part, str)][-1]
    return refusal(400, f"The request's {where} is malformed: {fault['msg']}.")


def _download(content: bytes, name: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _review(game: str, last: Any, row: int) -> Response:
    if (review := page_of(game).review) is None:
        raise InputError("This game has no rows to review.")
    return JSONResponse(review(last, row))


def _add_live_games(app: FastAPI, roster: Roster) -> None:
    games: OrderedDict[str, LiveGame] = OrderedDict()
    app.state.games = games
    lock = threading.Lock()  # one for all, since the games share agents, and a user's need not be thread-safe

    def find(key: str) -> LiveGame:
        if key not in games:
            raise HTTPException(404, "That game is gone: games last only as long as the command that serves them.")
        games.move_to_end(key)
        return games[key]

    @app.post("/api/tables")
    def start(setup: Setup) -> Response:
        with lock:
            key = secrets.token_urlsafe(9)
            games[key] = roster.start(setup.variant, setup.seats, setup.viewer)
            if len(games) > MAX_LIVE_GAMES:
                games.popitem(last=False)
            return JSONResponse({"key": key})

    @app.get("/api/tables/{key}")
    def state(key: str) -> Response:
        with lock:
            return JSONResponse(find(key).state())

    @app.post("/api/tables/{key}/moves")
    def play(key: str, turn: Turn) -> Response:
        with lock:
            find(key).play(turn.step, turn.move)
            return JSONResponse(find(key).state())

    @app.get("/api/tables/{key}/hint")
    def hint(key: str) -> Response:
        with lock:
            return JSONResponse(find(key).hint())

    @app.get("/api/tables/{key}/best/{row}")
    def best(key: str, row: int) -> Response:
        with lock:
            record = find(key).records()[0]
        return _review(record["game"], positions_of(record, None)[-1], row)

    @app.get("/api/tables/{key}/record")
    def record(key: str) -> Response:
        with lock:
            written = find(key).records()
        return _download(record_lines(written), f"{written[0]['game']}-{key}.jsonl", "application/jsonl")


def _add_records(app: FastAPI, records: RecordFile) -> None:
    @app.get("/api/records")
    def listing(page: int = 0, worst: bool = False, agent: str | None = None) -> Response:
        agents = records.agents if worst else []
        agent = agent if agent in agents else next(iter(agents), None)
        lines = records.worst_first(agent) if worst else records.lines
        last_page = max(0, len(lines) - 1) // PAGE
        page = min(max(page, 0), last_page)
        entries = [records.entry(line) for line in lines[page * PAGE : (page + 1) * PAGE]]
        return JSONResponse(
            {"entries": entries, "page": page, "last_page": last_page, "agents": agents, "agent": agent}
        )

    @app.get("/api/records/{line}")
    def game(line: int, seat: str = "0") -> Response:
        positions, entry = records.positions(line, seat_named(seat)), records.entry(line)
        board_of = page_of(entry["game"]).board_of
        return JSONResponse(entry | {"boards": [board_of(position) for position in positions]})

    @app.get("/api/records/{line}/best/{row}")
    def best(line: int, row: int) -> Response:
        last = records.positions(line, None)[-1]
        return _review(records.entry(line)["game"], last, row)

    @app.get("/api/records/{line}/gif")
    def gif(line: int, seat: str = "0") -> Response:
        return _download(gif_of(records, line, seat_named(seat)), f"game-{line}.gif", "image/gif")
