"""Clients of real servers that count and time their own turns, a handshake's and a login's too."""
import multiprocessing
import os
import socket
import ssl
import struct
import time
from collections import namedtuple

# From before a send to after the first receive, and the client's wait for a CPU within that.
Turn = namedtuple("Turn", "ns waited_ns")


class Connection:
    def __init__(self, address, turns):
        self.turns = turns
        self.socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)
        self.socket.connect(address)
        self.schedstat = os.open("/proc/thread-self/schedstat", os.O_RDONLY)

    def waited_ns(self):
        return int(os.pread(self.schedstat, 100, 0).split()[1])

    def receive(self):
        data = self.socket.recv(1 << 16)
        assert data, "the server closed the connection"
        return data

    def turn(self, question):
        """Returns the first piece of the answer."""
        waited, began = self.waited_ns(), time.monotonic_ns()
        self.socket.sendall(question)
        piece = self.receive()
        self.turns.append(Turn(time.monotonic_ns() - began, self.waited_ns() - waited))
        return piece

    def ask(self, question, ending):
        answer = self.turn(question)
        while not answer.endswith(ending):
            answer += self.receive()

    def close(self):
        self.socket.close()
        os.close(self.schedstat)


class TlsConnection(Connection):
    """TLS 1.2, in which the handshake is two whole turns."""

    def __init__(self, address, turns):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.tls = context.wrap_bio(self.incoming, self.outgoing)
        super().__init__(address, turns)
        self.complete(self.tls.do_handshake)

    def complete(self, operation):
        while True:
            try:
                return operation()
            except ssl.SSLWantReadError:
                question = self.outgoing.read()
                self.incoming.write(self.turn(question) if question else self.receive())

    def ask(self, question, ending):
        self.tls.write(question)
        answer = b""
        while not answer.endswith(ending):
            answer += self.complete(self.tls.read)


def http(address, delays, turns, kind=Connection, keep_alive=True):
    headers = "Host: localhost\r\n" + ("" if keep_alive else "Connection: close\r\n")
    for batch in [delays] if keep_alive else [[ms] for ms in delays]:
        connection = kind(address, turns)
        for ms in batch:
            connection.ask(f"GET /{ms} HTTP/1.1\r\n{headers}\r\n".encode(), b"hello\n")
        connection.close()


def redis(address, delays, turns):
    connection = Connection(address, turns)
    for ms in delays:
        connection.ask(f"DEBUG SLEEP {ms / 1000}\r\n".encode() if ms else b"PING\r\n", b"\r\n")
    connection.close()


def postgres(address, delays, turns):
    def sized(body):
        return struct.pack("!I", len(body) + 4) + body

    connection, ready = Connection(address, turns), b"Z" + sized(b"I")
    connection.ask(sized(b"\0\3\0\0user\0test\0database\0postgres\0\0"), ready)
    for ms in delays:
        connection.ask(b"Q" + sized(f"select pg_sleep({ms / 1000})\0".encode()), ready)
    connection.socket.sendall(b"X" + sized(b""))
    connection.close()


def turns_of(client, address, delays):
    turns = []
    client(address, delays, turns)
    return turns


def run_clients(count, client, address, delays):
    """Each is a process, so that none waits for Python's lock. Returns the turns of all."""
    with multiprocessing.get_context("fork").Pool(count) as pool:
        return sum(pool.starmap(turns_of, [(client, address, delays)] * count), [])
