"""tier.py NAME serve|drive [PORT]: one tier of a service on loopback, which takes NAME as its own.

A server prints its port, and answers one client. For each request it calls PORT, or with no PORT
computes for 30 ms. A driver calls PORT without end.
"""
import socket
import sys
import time


def call(peer):
    peer.send(b"?")
    assert peer.recv(1)


def compute():
    until = time.thread_time() + 0.03
    while time.thread_time() < until:
        sum(range(10_000))


def main(name, role, port=None):
    with open("/proc/self/comm", "w") as comm:
        comm.write(name)
    peer = port and socket.create_connection(("127.0.0.1", int(port)))
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    while role == "drive":
        call(peer)
    client = listener.accept()[0]
    while client.recv(1):
        call(peer) if peer else compute()
        client.send(b"!")


if __name__ == "__main__":
    main(*sys.argv[1:])
