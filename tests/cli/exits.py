"""Stands in for the kernel's exit records below a sysroot, with a real message of Linux 6.12."""

import socket
import struct
import time

from tests.cli.harness import SOURCE
from tests.cli.tree import MIB

RECORDING = SOURCE / "tests/recordings/exits/linux-6.12.hex"
STATS_OFFSET = 36
LAST_OF_GROUP = 0x20


class ExitRecords:
    def __init__(self, case):
        self.template = bytes.fromhex(RECORDING.read_text().split()[0])
        self.listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.listener.bind(str(case.tree.root / "dev/taskstats"))
        self.listener.listen()
        self.listener.settimeout(60)
        self.line = None
        case.addCleanup(self.listener.close)
        case.addCleanup(self.hang_up)

    def accept(self):
        """Waits for the reader of a daemon that has just started."""
        self.hang_up()
        self.line = self.listener.accept()[0]

    def hang_up(self):
        if self.line:
            self.line.close()

    def send(self, pid, parent, command, uid, code=0, signal=0, peak=MIB, faults=0):
        message = bytearray(self.template)
        fields = [(4, "IB", code << 8 | signal, LAST_OF_GROUP), (80, "32s", command.encode()),
                  (120, "IIIII", uid, uid, pid, parent, int(time.time())), (144, "Q", 0),
                  (168, "Q", faults), (200, "Q", peak >> 10), (368, "I", pid)]
        for offset, layout, *values in fields:
            struct.pack_into("=" + layout, message, STATS_OFFSET + offset, *values)
        self.line.send(message)

    def overrun(self):
        """The daemon takes a record that it cannot read for one that the kernel dropped."""
        self.line.send(b"lost")
