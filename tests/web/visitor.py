"""The page as a user meets it: by names and roles, and by what its canvases show."""

import os
import subprocess

import numpy as np
from playwright.sync_api import expect

from app.formats.writing import OutputOptions, write

PATIENCE_MS = 90_000

# Where a canvas has pixels of about a stylesheet colour's hue, as shares of its width and height.
_PIXELS_OF = """(canvas, name) => {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  const hue = ([r, g, b]) => [r - g, (r + g - 2 * b) / Math.sqrt(3)];
  const [u, v] = hue(hex.match(/\\w\\w/g).map((part) => parseInt(part, 16)));
  const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const found = [];
  for (let i = 0; i < width * height; i++) {
    const [x, y] = hue(data.subarray(4 * i, 4 * i + 3));
    const isAlike = Math.hypot(x, y) > 25 && x * u + y * v > 0.98 * Math.hypot(x, y) * Math.hypot(u, v);
    if (isAlike && data[4 * i + 3] > 50) found.push((i % width) / width, Math.floor(i / width) / height);
  }
  return found.join();
}"""
_DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(bytes, (letter) => letter.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def as_csv(flights):
    return b"".join(write([flights], OutputOptions(format="csv")).chunks)


class Visitor:
    def __init__(self, page, url, may_reach):
        self.page, self.url, self.faults = page, url, []
        self.view = page.locator(".view:visible")
        page.set_default_timeout(PATIENCE_MS)
        allowed = tuple(f"{origin}/" for origin in (url, f"blob:{url}", *may_reach))
        page.context.on(
            "request", lambda request: request.url.startswith(allowed) or self._fault(request.url)
        )
        page.on("console", lambda line: "Content Security Policy" in line.text and self._fault(line.text))
        page.on("pageerror", self._fault)
        page.on("dialog", self._fault)

    def _fault(self, what):
        self.faults.append(what)

    def go(self, address):
        self.page.goto(f"{self.url}/{address}")
        return self

    def at_rest(self, title):
        """Wait until the view has this heading and nothing is loading or being drawn."""
        expect(self.view.get_by_role("heading", level=1)).to_have_text(title)
        expect(self.view.locator("[aria-busy=true]:visible, progress:visible")).to_have_count(0)
        return self

    def form(self, name):
        return self.view.get_by_role("form", name=name, exact=True)

    def submit(self, name, **fields):
        """Fill in a form's controls, by the names that the API gives them, and send it."""
        form = self.form(name)
        for field, value in fields.items():
            control = form.locator(f"[name={field}]")
            if not control.is_visible():
                form.get_by_text("More options").click()
            is_select = control.evaluate("control => control.localName") == "select"
            (control.select_option if is_select else control.fill)(str(value))
        form.locator(".buttons > button").first.click()
        return form

    def drop(self, name, content):
        self.page.evaluate(_DROP, [name, content.decode("latin-1")])

    def download(self, name, **fields):
        with self.page.expect_download() as started:
            self.submit(name, **fields)
        return started.value

    def command(self, name):
        return self.form(name).locator("pre").text_content()

    def run_command(self, name, folder, **environment):
        """What a form's curl command prints in a real shell."""
        environment |= {"PATH": os.environ["PATH"]}
        command = ["sh", "-c", self.command(name)]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True).stdout

    def pixels(self, colour, canvas=0):
        """(pixel, [x, y]) of a colour such as "real", from 0 to 1 across the view's nth canvas."""
        found = self.view.locator("canvas").nth(canvas).evaluate(_PIXELS_OF, colour)
        return np.array(found.split(",") if found else [], dtype=float).reshape(-1, 2)
