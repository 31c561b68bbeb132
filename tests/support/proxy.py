"""A TCP proxy on loopback that makes one of the tests' own servers seem far away, or asleep."""

import socket
import threading
import time
from contextlib import contextmanager, suppress


@contextmanager
def slow_proxy(port, *, latency=0.0, waking=0.0):
    """Yields its own port. `latency` delays each direction, and `waking` each new connection."""
    sockets = [socket.create_server(("127.0.0.1", 0))]

    def in_background(work, *arguments):
        def quietly():
            with suppress(OSError):
                work(*arguments)

        threading.Thread(target=quietly, daemon=True).start()

    def relay(source, target):
        while data := source.recv(1 << 16):
            time.sleep(latency)
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)

    def connect(client):
        time.sleep(waking)
        server = socket.create_connection(("127.0.0.1", port))
        sockets.extend([client, server])
        in_background(relay, server, client)
        relay(client, server)

    def accept():
        while True:
            in_background(connect, sockets[0].accept()[0])

    in_background(accept)
    try:
        yield sockets[0].getsockname()[1]
    finally:
        for one in sockets:
            with one, suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)
