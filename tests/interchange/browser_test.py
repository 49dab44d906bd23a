"""Opens a model's page in headless Chromium, with no network, and handles it as a person would.

Usage: browser_test.py PATH/TO/tsdf_fuse
"""

import io
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PROGRAM = sys.argv.pop(1)
ROOM = Path(__file__).resolve().parents[2] / "data/room"
NAME = "<b>&amp; @MODEL@ <script>"
CHROMIUM_FLAGS = (
    "--headless --no-sandbox --disable-dev-shm-usage --disable-background-networking "
    "--use-angle=swiftshader --enable-unsafe-swiftshader"
)


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.page, cls.preview = Path(folder.name) / f"{NAME}.html", Path(folder.name) / "a.png"
        words = ("--voxel", "0.04", "--texture", "-o", cls.page, "--preview", cls.preview)
        subprocess.run([PROGRAM, ROOM, *words], check=True, capture_output=True)
        options = webdriver.ChromeOptions()
        for flag in CHROMIUM_FLAGS.split():
            options.add_argument(flag)
        service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
        cls.browser = webdriver.Chrome(options=options, service=service)
        cls.addClassCleanup(cls.browser.quit)
        cls.browser.set_network_conditions(offline=True, latency=0, throughput=0)
        size = {"width": 960, "height": 720, "deviceScaleFactor": 1, "mobile": False}
        cls.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def setUp(self):
        self.browser.get(self.page.as_uri())
        self.home = self.picture_after(None)

    def frames(self):
        return self.browser.find_element(By.TAG_NAME, "body").get_attribute("data-frames")

    def picture_after(self, frames):
        """The rows above the buttons, once a new frame is drawn."""
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: self.frames() != frames)
        with Image.open(io.BytesIO(self.browser.get_screenshot_as_png())) as image:
            return np.int32(image.convert("RGB"))[:670]

    def send(self, device, *events):
        frames = self.frames()
        for event in events:
            self.browser.execute_cdp_cmd(f"Input.dispatch{device}Event", event)
        return self.picture_after(frames)

    def touch(self, start, end):
        def points(places):
            return [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(places)]

        steps = ("touchStart", start), ("touchMove", end), ("touchEnd", [])
        return self.send("Touch", *({"type": kind, "touchPoints": points(p)} for kind, p in steps))

    @staticmethod
    def covered(picture):
        return np.any(picture != (0x24, 0x27, 0x2C), -1)

    def test_it_opens_on_the_view_of_the_preview_and_its_name_stays_text(self):
        with Image.open(self.preview) as image:
            preview = np.int32(image.convert("RGB"))[:670]
        shown = self.covered(self.home)
        self.assertGreater(shown.mean(), 0.2)
        self.assertLess(np.median(np.abs(self.home - preview)[shown]), 4)
        self.assertEqual(self.browser.title, NAME)
        self.assertEqual(self.browser.get_log("browser"), [])

    def test_a_mouse_and_a_finger_turn_it_alike_and_reset_undoes_that(self):
        steps = ("mousePressed", 400), ("mouseMoved", 550), ("mouseReleased", 550)
        drag = ({"type": kind, "x": x, "y": 300, "button": "left"} for kind, x in steps)
        turned = self.send("Mouse", *drag)
        self.assertGreater(np.abs(turned - self.home).mean(), 10)
        frames = self.frames()
        self.browser.find_element(By.ID, "reset").click()
        np.testing.assert_array_equal(self.picture_after(frames), self.home)
        np.testing.assert_array_equal(self.touch([(400, 300)], [(550, 300)]), turned)

    def test_the_wheel_and_a_pinch_zoom(self):
        wheel = {"type": "mouseWheel", "x": 400, "y": 300, "deltaX": 0, "deltaY": 460}
        small = self.covered(self.send("Mouse", wheel)).mean()
        self.assertLess(small, 0.4 * self.covered(self.home).mean())
        pinched = self.touch([(430, 300), (530, 300)], [(380, 300), (580, 300)])
        self.assertGreater(self.covered(pinched).mean(), 2.5 * small)


if __name__ == "__main__":
    unittest.main()
