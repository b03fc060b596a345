"""Wall time of many sessions against one, on a loopback server that takes a fixed time for each reply."""

import argparse
import asyncio
import json
import multiprocessing
import os
import re
import tempfile
import time

import yoked

MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-5", "google": "gemini-2.5-flash"}


def reply(head, body):
    text = "left" if body.rfind(b"these options") > body.rfind(b"whole number") else "4"
    if b"/chat/completions" in head:
        choice = {"finish_reason": "stop", "message": {"content": text}}
        return {"choices": [choice], "usage": {"prompt_tokens": len(body) // 4}}
    if b"/messages" in head:
        return {"content": [{"type": "text", "text": text}], "usage": {"input_tokens": len(body) // 4}}
    return {
        "candidates": [{"content": {"parts": [{"text": text}]}}],
        "usageMetadata": {"promptTokenCount": len(body) // 4},
    }


def serve(delay_s, ports):
    async def connection(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
                await asyncio.sleep(delay_s)
                data = json.dumps(reply(head, body)).encode()
                writer.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
                    % (len(data), data)
                )
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    async def forever():
        server = await asyncio.start_server(connection, "127.0.0.1", 0, backlog=1024)
        ports.put(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(forever())


def wall_time(provider, url, sessions, trials):
    block = {"timeline": [{"block": {"tasks": ["dots"], "trials_per_task": trials}}]}
    options = {"api_key_env": "YOKED_BENCHMARK_KEY", **({} if provider == "anthropic" else {"logprobs": 0})}
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        yoked.run_many(
            "first", f"{provider}/{MODELS[provider]}", sessions=sessions, concurrency=sessions, set=block,
            base_url=url, options=options, out=out, progress=False,
        )  # fmt: skip
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--providers", nargs="+", default=["openai"], choices=MODELS)
    parser.add_argument("--sessions", nargs="+", type=int, default=[32, 256])
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--delay", type=float, default=1, help="seconds a reply")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.environ["YOKED_BENCHMARK_KEY"] = "none"
    ports = multiprocessing.Queue()
    multiprocessing.Process(target=serve, args=(args.delay, ports), daemon=True).start()
    url = f"http://127.0.0.1:{ports.get()}"
    for provider in args.providers:
        wall_time(provider, url, 1, 1)  # imports the SDK
        one = None
        for sessions in (1, *args.sessions):
            best = min(wall_time(provider, url, sessions, args.trials) for _ in range(args.rounds))
            one = one or best
            print(f"{provider}: {sessions} session(s) in {best:.1f} s, ratio {best / one:.2f}", flush=True)


if __name__ == "__main__":
    main()
