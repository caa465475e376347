"""The play page's server on a free port of 127.0.0.1, and record files for it."""

import threading
import time
from contextlib import contextmanager

import uvicorn

import cluegym
from cluegym.play.serving import listen


@contextmanager
def served(app):
    """Gives the page's address."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off"))
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        while not server.started:
            time.sleep(0.01)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def recorded_lines(folder, env, agents, games, **options):
    cluegym.evaluate(env, agents, games=games, options=options, record=folder / "scratch.jsonl")
    return (folder / "scratch.jsonl").read_text().splitlines()
