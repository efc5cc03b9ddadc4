"""Chromium, driven by its DevTools protocol over a pair of pipes."""

import base64
import json
import select
import subprocess
from pathlib import Path

_FLAGS = (
    "--headless",
    "--no-sandbox",
    "--disable-background-networking",
    "--disable-component-update",
    "--remote-debugging-pipe",
)
_PATIENCE = 60  # seconds
_A4 = {"paperWidth": 210 / 25.4, "paperHeight": 297 / 25.4}  # inches


class Browser:
    def __init__(self, profile):
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null', "sh"]
        self._process = subprocess.Popen(
            [*command, *_FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unread = bytearray()
        self._session = {}
        tab = self.ask("Target.createTarget", url="about:blank")
        self._session = self.ask("Target.attachToTarget", flatten=True, **tab)
        self.ask("Page.enable")
        self.ask("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        """Chromium ends once its pipe is closed."""
        with self._process:
            self._process.stdin.close()

    def _wait_for(self, key, value):
        while True:
            while b"\0" not in self._unread:
                is_ready, _, _ = select.select([self._process.stdout], [], [], _PATIENCE)
                received = self._process.stdout.read(1 << 20) if is_ready else b""
                assert received, "Chromium does not answer"
                self._unread += received
            text, _, self._unread = self._unread.partition(b"\0")
            message = json.loads(text)
            if message.get(key) == value:
                return message

    def _send(self, method, params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")

    def ask(self, method, **params):
        self._send(method, params)
        answer = self._wait_for("id", 1)
        assert "error" not in answer, answer
        return answer["result"]

    def value(self, script):
        answer = self.ask(
            "Runtime.evaluate", expression=script, returnByValue=True, userGesture=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, path, width=1000, media="screen"):
        """Show a file in a window that is so many pixels wide."""
        self.ask("Emulation.setEmulatedMedia", media=media)
        screen = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": width < 600}
        self.ask("Emulation.setDeviceMetricsOverride", **screen)
        self.ask("Page.navigate", url=Path(path).resolve().as_uri())
        self._wait_for("method", "Page.loadEventFired")

    def press_control_and(self, letter):
        key = {"key": letter, "windowsVirtualKeyCode": ord(letter.upper()), "modifiers": 2}
        for kind in ("rawKeyDown", "keyUp"):
            self.ask("Input.dispatchKeyEvent", type=kind, **key)

    def drag(self, start, end):
        """Move the mouse from one point of the window to another, with its button held."""
        steps = {"mousePressed": [start], "mouseMoved": [start, end, end], "mouseReleased": [end]}
        for kind, points in steps.items():
            for x, y in points:
                mouse = {"x": x, "y": y, "button": "left", "buttons": 1, "clickCount": 1}
                self.ask("Input.dispatchMouseEvent", type=kind, **mouse)

    def screenshot(self, x, y, width, height):
        """A part of the page as PNG."""
        clip = {"x": x, "y": y, "width": width, "height": height, "scale": 1}
        shot = self.ask("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(shot["data"])

    def print_on_a4(self, path):
        self.ask("Emulation.setEmulatedMedia", media="")
        Path(path).write_bytes(base64.b64decode(self.ask("Page.printToPDF", **_A4)["data"]))
