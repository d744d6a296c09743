"""idle_requests.py MODE FD: a server on the listening socket FD, whose requests look idle.

It answers each byte with one.
"""
import asyncio
import socket
import subprocess
import sys
import threading
import time


def back_off():
    time.sleep(0.06)


def convert():
    subprocess.run(["sleep", "0.06"], capture_output=True)


def serve(client, wait):
    while client.recv(1):
        wait()
        client.send(b"!")


async def serve_in_loop(listener, wait):
    pool = asyncio.Semaphore(1)

    async def answer(reader, writer):
        while await reader.read(1):
            async with pool:
                await asyncio.sleep(0.03)
            writer.write(b"!")

    async def block(reader, writer):
        while await reader.read(1):
            wait()
            writer.write(b"!")

    server = await asyncio.start_server(block if wait else answer, sock=listener)
    await server.serve_forever()


mode, listener = sys.argv[1], socket.socket(fileno=int(sys.argv[2]))
print("ready", flush=True)
if mode.startswith("loop"):
    asyncio.run(serve_in_loop(listener, back_off if mode == "loop-timer" else None))
while True:
    threading.Thread(target=serve, args=(listener.accept()[0],
                                         back_off if mode == "timer" else convert)).start()
