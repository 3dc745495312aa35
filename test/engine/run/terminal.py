"""Runs a command on a terminal, resizes it, and prints what the screen got and the exit code."""

import fcntl
import os
import pty
import select
import struct
import sys
import termios


def resize(rows, columns):
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def ask_until(line, answer):
    global screen
    while answer not in screen:
        os.write(terminal, line)
        while select.select([terminal], [], [], 0.3)[0]:
            screen += os.read(terminal, 4096)


pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])

screen = b""
resize(31, 101)
ask_until(b"stty size\n", b"31 101")
resize(42, 120)
ask_until(b"stty size\n", b"42 120")
os.write(terminal, b"sleep 600\n")
ask_until(b"\x03\n echo al''ive\n", b"alive")
os.write(terminal, b"exit 7\n")
try:
    while chunk := os.read(terminal, 4096):
        screen += chunk
except OSError:
    pass
print(screen.decode(), "exit code", os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
