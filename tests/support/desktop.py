"""A virtual X display, and a person at it who reads the screen and presses real keys."""

import os
import shutil
import subprocess
import time

import numpy as np
from PIL import ImageGrab

import yoked
from support import YOKED, folders, missing, need_modules, wait_until
from yoked.adapters.window.typeset import Typesetter, find_font

WIDTH, HEIGHT = 1024, 768
EM = 24


def find(screen, image):
    """The left and top at which `image` stands in `screen`, exactly, or None."""
    screen, image = np.asarray(screen.convert("RGB")), np.asarray(image.convert("RGB"))
    row = int(np.argmax(image.reshape(len(image), -1).std(axis=1)))
    data, height, width, at = screen.tobytes(), *image.shape[:2], -1
    while (at := data.find(image[row].tobytes(), at + 1)) >= 0:
        top, left = divmod(at // 3, screen.shape[1])
        if top >= row and np.array_equal(screen[top - row : top - row + height, left : left + width], image):
            return left, top - row
    return None


class Desktop:
    def __init__(self, home):
        need_modules("psychopy")
        for program in ("Xvfb", "xdotool"):
            if not shutil.which(program):
                missing(f"{program} is not installed")
        read, write = os.pipe()
        command = [
            "Xvfb",
            "-displayfd",
            str(write),
            "-screen",
            "0",
            f"{WIDTH}x{HEIGHT}x24",
            "-nolisten",
            "tcp",
            "-noreset",
        ]
        self._server = subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL)
        os.close(write)
        with os.fdopen(read) as pipe:
            self.name = ":" + pipe.readline().strip()
        self.env = {**os.environ, "DISPLAY": self.name, "HOME": str(home)}  # PsychoPy writes its preferences there
        self.env["LP_NUM_THREADS"] = "0"  # beside other tests, the software renderer's threads only wait for each other
        self._type = Typesetter(find_font(None), 0)
        self.process = None

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.communicate()
        self._server.terminate()
        self._server.wait()

    def start(self, *arguments, program=YOKED):
        command = [*program, *map(str, arguments)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self.process = subprocess.Popen(command, env=self.env, encoding="utf-8", **pipes)

    def finish(self):
        output = self.process.communicate(timeout=90)[0]
        return self.process.returncode, output

    def complete(self):
        """Close the last screen. Gives the one session, which must verify, and what was printed."""
        self.answer("That was the end. Thank you!", "space")
        code, output = self.finish()
        assert code == 0, output
        (folder,) = folders("sessions")
        assert yoked.verify(folder).differences == ()
        return folder, output

    def shot(self):
        return ImageGrab.grab(xdisplay=self.name)

    def locate(self, screen, text, size=EM, dim=False):
        """The centre of a text on a screenshot, or None."""
        block = self._type.block(text, size, 40 * EM, dim)
        block = block.crop(block.getbbox())
        at = find(screen, block)
        return at and (at[0] + block.width // 2, at[1] + block.height // 2)

    def see(self, text, size=EM, dim=False):
        """Wait until a text is on the screen, and return the screenshot."""

        def look():
            assert self.process.poll() is None, f"it ended before showing {text!r}: {self.finish()}"
            screen = self.shot()
            return screen if self.locate(screen, text, size, dim) else None

        wait_until(look, repr(text))
        time.sleep(0.05)  # the screen shows a moment before the flip returns, and an earlier key does not count
        return look() or self.shot()

    def do(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.env, check=True)

    def use_layout(self, name):
        self.press("Shift_L")  # the first key from xdotool would put its own layout back
        subprocess.run(["setxkbmap", name], env=self.env, check=True)

    def press(self, *keys):
        self.do("key", *keys)

    def answer(self, text, *keys):
        screen = self.see(text)
        self.press(*keys)
        return screen

    def play_blindly(self):
        """Press keys that between them answer any screen, until the process ends."""
        deadline = time.monotonic() + 400
        while self.process.poll() is None:
            assert time.monotonic() < deadline, "the window takes none of these keys"
            self.do("key", "--delay", 12, *["space", "f", "w", *["Delete"] * 4, "2", "Right", "Return"] * 4)
        return self.finish()

    def click(self, x, y):
        self.do("mousemove", x, y, "click", 1)
