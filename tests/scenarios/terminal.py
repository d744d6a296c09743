"""An interactive shell on a terminal of its own."""
import os
import pty


class Terminal:
    def __init__(self, lab, *shell):
        self.fd, far_end = pty.openpty()
        self.unread = b""
        self.shell = lab.popen(["setsid", "-wc", "timeout", "--foreground", "-sKILL", 40, *shell],
                               stdin=far_end, stdout=far_end, stderr=far_end,
                               env={"PATH": os.environ["PATH"], "TERM": "vt100", "HOME": lab.dir})
        os.close(far_end)

    def type_until(self, keys, mark):
        """Returns what was shown before the mark."""
        os.write(self.fd, keys.encode())
        while mark.encode() not in self.unread:
            self.unread += os.read(self.fd, 65536)
        shown, _, self.unread = self.unread.partition(mark.encode())
        return shown.decode()

    def close(self):
        self.shell.wait()
        os.close(self.fd)
