"""Simulated people on one `yoked serve`, over loopback. Halfway the server is killed and started again.

Each answers at a steady pace, and tries again after a fault as the page does. Replies during the outage are counted
in the time until all go on, and not in the percentile. At the end each journal is held against what was acknowledged.
"""

import argparse
import asyncio
import json
import random
import secrets
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import folders, journal
from support.online import DISPLAY, any_answer, start_server

MOST_ATTEMPTS = 100


class Person:
    def __init__(self, id, port):
        self.id, self.port, self.streams = id, port, None
        self.own = {"token": secrets.token_hex(16), "tab": secrets.token_hex(16)}
        self.acknowledged, self.times, self.answered_at = [], [], 0

    async def _post_once(self, path, body):
        reader, writer = self.streams = self.streams or await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(f"POST /{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        step = json.loads(await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0])))
        assert step["kind"] != "refused", step
        return step

    async def post(self, path, **message):
        for attempt in range(1, MOST_ATTEMPTS):
            try:
                return await self._post_once(path, json.dumps({**self.own, **message}))
            except (OSError, asyncio.IncompleteReadError):
                self.streams = None
                await asyncio.sleep(min(0.1 * 2**attempt, 2) * random.uniform(0.5, 1))
        raise TimeoutError("the server did not come back")

    async def play(self, pace_s, goes_on):
        await self.post("start", id=self.id)
        step = await self.post("details", display=DISPLAY, fields={})
        while goes_on() and step["kind"] == "turn":
            sent, answer = time.perf_counter(), any_answer(step)
            step = await self.post("answer", answer=answer)
            self.acknowledged.append(answer["place"])
            self.answered_at = time.perf_counter()
            self.times.append((sent, self.answered_at))
            await asyncio.sleep(max(sent + pace_s * random.uniform(0.9, 1.1) - time.perf_counter(), 0))


async def measure(args, out):
    servers = [start_server(args.protocol, "--out", out)]
    port, running = urlsplit(servers[0][1]).port, True
    try:
        alone = Person("alone", port)
        await alone.play(0.05, lambda: len(alone.times) < args.alone)
        people, plays = [Person(f"p{number}", port) for number in range(args.people)], []
        for person in people:
            plays.append(asyncio.create_task(person.play(args.pace, lambda: running)))
            await asyncio.sleep(15 * args.pace / args.people)
        await asyncio.sleep(args.seconds / 2)
        servers[0][0].kill()
        killed = time.perf_counter()
        servers[0][0].wait()
        servers.append(await asyncio.to_thread(start_server, args.protocol, "--out", out, port=port))
        listening = time.perf_counter()
        await asyncio.sleep(args.seconds / 2)
        while not all(
            play.done() or person.answered_at > listening for person, play in zip(people, plays, strict=True)
        ):
            await asyncio.sleep(args.pace)
        running = False
        await asyncio.gather(*plays)
    finally:
        for server, _ in servers:
            server.kill()
            server.wait()
    return alone, people, killed, listening


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--protocol", default="first")
    parser.add_argument("--people", type=int, default=200)
    parser.add_argument("--alone", type=int, default=100, help="answers of one person, before the others come")
    parser.add_argument("--pace", type=float, default=2, help="seconds between one person's answers")
    parser.add_argument("--seconds", type=float, default=90, help="from the last arrival")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        alone, people, killed, listening = asyncio.run(measure(args, out))
        on_disk = {}
        for folder in folders(out):
            id = json.loads((folder / "session.json").read_bytes())["participant"]["id"]
            on_disk[id] = [entry["place"] for entry in journal(folder) if entry["type"] == "turn"]
    back = max(min((done for _, done in person.times if done > listening), default=0) for person in people)
    times = [pair for person in people for pair in person.times]
    loaded = [(done - sent) * 1000 for sent, done in times if done < killed or sent > back]
    unloaded = median(done - sent for sent, done in alone.times) * 1000
    slow = quantiles(loaded, n=100)[-1]
    print(f"alone: median {unloaded:.1f} ms")
    print(
        f"{args.people} people, {len(loaded):,} replies: median {median(loaded):.1f} ms, "
        f"99th percentile {slow:.1f} ms, which is {slow / unloaded:.1f} times the median alone"
    )
    print(f"killed: listening again after {listening - killed:.1f} s, and all had gone on after {back - killed:.1f} s")
    wrong = sum(on_disk[person.id] != person.acknowledged for person in people)
    print(f"{len(times):,} answers acknowledged; journals that lack or repeat one: {wrong}")
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
