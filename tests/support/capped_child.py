"""Runs each job from standard input in a process of its own, under a cap on memory and on CPU time.

The libraries are imported once and each job is forked, so a job costs only its own work.
"""

import gc
import json
import os
import resource
import signal
import sys
import traceback
from pathlib import Path

import yoked
import yoked.cli

WALL_S = 600


def work(job):
    os.chdir(job["folder"])
    for handle, path in enumerate(job["outputs"], 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), handle)
    held = int(Path("/proc/self/statm").read_text("ascii").split()[0]) * resource.getpagesize()
    for kind, cap in (
        (resource.RLIMIT_AS, held + job["megabytes"] * 10**6),
        (resource.RLIMIT_CPU, job["seconds"]),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (cap, resource.getrlimit(kind)[1]))
    signal.alarm(WALL_S)
    try:
        exec(job["code"], {"yoked": yoked, "Path": Path})
    except SystemExit as stop:
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve():
    yoked.check("first")  # builds the validators
    for line in sys.stdin:
        job = json.loads(line)
        exec(job["prepare"], {"yoked": yoked})
        gc.freeze()
        if not (child := os.fork()):
            code = 1
            try:
                code = work(job)
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                os._exit(code)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
