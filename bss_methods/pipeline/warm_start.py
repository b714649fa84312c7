"""Hands a stage to a `StageServer`, which has the libraries imported already."""

import json
import os
import socket

ADDRESS = "BSS_STAGE_SERVER"  # the environment variable that names the server's socket


def is_offered() -> bool:
    """The server's libraries are set to one thread, so a job with more starts afresh."""
    return ADDRESS in os.environ and os.environ.get("OMP_NUM_THREADS", "1") == "1"


def hand_over(command_line: list[str]) -> int:
    """Run a stage there, with this process's streams, folder and environment. Give its status."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect("\0" + os.environ[ADDRESS])
            socket.send_fds(connection, [b"."], [0, 1, 2])
            request = json.dumps([command_line, os.getcwd(), dict(os.environ)])
            connection.sendall(f"{request}\n".encode())
            return (connection.recv(1) or b"\1")[0]
        except ConnectionError, KeyboardInterrupt:
            return 1  # the server is ending
