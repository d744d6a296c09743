"""inside.py MODE: Python code whose stacks and times are known. See workload.h for the protocol."""
import json
import sqlite3
import sys
import threading
import time
import traceback

parked = threading.Semaphore(0)
never = threading.Event()


def say_and_wait(word):
    print(word, flush=True)
    sys.stdin.readline()


def park():
    parked.release()
    never.wait()


class Shelf:
    def größe(self, depth):
        if depth:
            return self.größe(depth - 1)
        return sum(self.items())

    def items(self):
        yield 1
        yield park()


def from_sqlite():
    database = sqlite3.connect(":memory:")
    database.create_function("callback", 0, lambda: Shelf().größe(3))
    database.execute("select callback()")


def sleeping():
    """Writes each thread's frames as Python itself sees them, from the outermost."""
    threads = [threading.Thread(target=target, daemon=True)
               for target in (park, from_sqlite, lambda: Shelf().größe(100))]
    for thread in threads:
        thread.start()
        parked.acquire()
    while len(never._cond._waiters) < len(threads):
        time.sleep(0.01)
    say_and_wait("ready")
    with open("frames.json", "w") as file:
        json.dump({thread.native_id: [(frame.name, frame.filename, frame.lineno) for frame in
                                      traceback.extract_stack(sys._current_frames()[thread.ident])]
                   for thread in threads}, file)


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        json.dumps(list(range(2000)))


def heavy():
    spin(0.07)


def light():
    spin(0.03)


def running():
    say_and_wait("ready")
    for function in [heavy, light] * 15:
        function()


def asleep_ns():
    with open("/proc/thread-self/schedstat") as file:
        return time.monotonic_ns() - int(file.read().split()[1]) - time.thread_time_ns()


def hog(start, slept):
    start.wait()
    before = asleep_ns()
    spin(0.5)
    slept.append(asleep_ns() - before)


def gil():
    """Between its two readings, a thread sleeps for nothing but the GIL."""
    start, slept = threading.Event(), []
    threads = [threading.Thread(target=hog, args=(start, slept)) for _ in range(3)]
    for thread in threads:
        thread.start()
    say_and_wait("ready")
    start.set()
    for thread in threads:
        thread.join()
    print("slept", sum(slept))


{"sleeping": sleeping, "running": running, "gil": gil}[sys.argv[1]]()
say_and_wait("done")
