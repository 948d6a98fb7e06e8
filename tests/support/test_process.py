"""What a child process may do while it listens to its parent."""

import json
import subprocess
import sys

# A child that prints, and then says whether its standard input is a pipe, as a DLL might ask while it loads.
CHILD = """
import os, stat
from core.support.process import serve

def answer(_message):
    print("noise", flush=True)
    return stat.S_ISFIFO(os.fstat(0).st_mode)

serve(answer)
"""


def test_the_standard_streams_are_not_the_pipes_to_the_parent(root):
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", CHILD], cwd=root, stdin=pipe, stdout=pipe) as child:
        child.stdin.write(b"[4]\nnull")
        child.stdin.flush()
        (size,) = json.loads(child.stdout.readline())
        assert child.stdout.read(size) == b"false"
    assert child.returncode == 0
