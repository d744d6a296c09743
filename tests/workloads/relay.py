"""relay.py NAME ADDRESS [PEER ...]: a server that calls each PEER before it answers a request.

An address is PROTOCOL,HOST,PORT or unix,PATH. The protocol `sink` is UDP with no answer. The relay
takes NAME as its own, prints its address once it listens, and forks for each connection.
"""
import os
import signal
import socket
import sys


def open_socket(address):
    protocol, host, *port = address.split(",")
    if protocol == "unix":
        return socket.socket(socket.AF_UNIX), host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    kind = socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM
    return socket.socket(family, kind), (host, int(port[0]))


def call(address):
    client, where = open_socket(address)
    with client:
        client.connect(where)
        client.send(b"?")
        assert address.startswith("sink") or client.recv(1)


def serve(server, peers):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        with server.accept()[0] as connection:
            if not os.fork():
                connection.recv(1)
                for peer in peers:
                    call(peer)
                connection.send(b"!")
                os._exit(0)


def main(name, address, *peers):
    with open("/proc/self/comm", "w") as comm:
        comm.write(name)
    server, where = open_socket(address)
    if server.family == socket.AF_INET6:
        server.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    server.bind(where)
    if server.type == socket.SOCK_STREAM:
        server.listen()
    if server.family != socket.AF_UNIX:
        address = f"{address.rpartition(',')[0]},{server.getsockname()[1]}"
    print(address, flush=True)
    if server.type == socket.SOCK_STREAM:
        serve(server, peers)
    while True:
        data, sender = server.recvfrom(1)
        if address.startswith("udp"):
            server.sendto(data, sender)


if __name__ == "__main__":
    main(*sys.argv[1:])
