import socket
import threading
import time

from cluegym.evaluation import ray_session


def test_a_heads_first_frame_may_come_in_pieces():
    def answer():
        with server.accept()[0] as connection:
            greetings.append(connection.recv(64))
            connection.sendall(b"\x00\x00")
            time.sleep(0.05)
            connection.sendall(b"\x00\x04")

    greetings = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=answer)
        thread.start()
        ray_session._check_answers(*server.getsockname())
        thread.join()
    assert greetings[0].startswith(b"PRI * HTTP/2.0")
