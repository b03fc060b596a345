"""docs/online.md as it is written, with Caddy in front on loopback, under a subpath and over HTTPS."""

import os
import shutil
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import yoked
from support import folders, missing, saved, wait_until
from support.browser import chromium
from support.manual import blocks, commands, yoked_command
from support.online import Visitor, start_server

PID = "5f1e2d3c4b5a69788796a5b4"


@pytest.mark.slow
def test_from_a_protocol_to_a_link_behind_a_proxy_and_on_to_the_payment(tmp_path):
    caddy = shutil.which("caddy") or missing("caddy is not on the PATH")
    written = {name: body for _, name, body in blocks("docs/online.md")}
    saved(tmp_path, written["online.yaml"], "online.yaml")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    public = f"https://localhost:{port}/dots"
    *arguments, _ = commands(written["Start"])[1][2:]
    server, url = start_server(*arguments, f"{public}/study", "--set", "timeline.2.block.trials_per_task=2")

    # Only what keeps it to this machine is changed.
    local = "admin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\nservers {\nprotocols h1 h2\n}"
    config = written["Caddyfile"].replace("{", "{\n" + local, 1).replace("127.0.0.1:8000", urlsplit(url).netloc)
    saved(tmp_path, config.replace("lab.example.org {", f"localhost:{port} {{\nbind 127.0.0.1"), "Caddyfile")
    home = dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
    with Path("proxy.log").open("wb") as log:
        proxy = subprocess.Popen([caddy, "run"], env={**os.environ, **home}, stdout=log, stderr=log)
    try:
        wait_until(lambda: b"certificate obtained" in Path("proxy.log").read_bytes(), "the proxy")
        with chromium(flags=["--ignore-certificate-errors"]) as browser:
            visitor = Visitor(browser)
            visitor.enter(f"{public}?PROLIFIC_PID={PID}")
            assert browser.execute_script("return [location.pathname, crossOriginIsolated]") == ["/dots/", True]
            visitor.play_to_the_end()
            wait_until(lambda: browser.current_url == f"{public}/study", "the return")
            server.kill()
            printed = server.communicate()[0]
            browser.get(f"{public}/?PROLIFIC_PID={PID}")  # which the proxy would log as an error
    finally:
        for process in (server, proxy):
            process.kill()
            process.wait()
    logs = printed + Path("proxy.log").read_text("utf-8")
    assert [word for word in (PID, "remote_ip") if word in logs] == []
    assert yoked.verify("people")

    table, approve, bonus, link = map(yoked_command, commands(written["Watch"]))
    points = yoked.Session(*folders("people")).trials["correct"].sum()
    assert table.splitlines()[1].split()[:3] == [PID, "done", "2/2"]
    assert approve == f"{PID}\n"
    assert bonus.strip() == (f"{PID},{0.02 * points:.2f}" if points else "")
    assert f"?PROLIFIC_PID={PID}#token=" in link
