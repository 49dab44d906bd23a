"""Opens a model's page in headless Chromium, with no network, and handles it as a person would.

Usage: browser_test.py PATH/TO/tsdf_fuse
"""

import io
import shutil
import subprocess
import sys
import tempfile
import time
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


def make_slab(folder):
    """The page of 1190 by 790 mm of a floor, which a camera saw from 1 m up, at 45 degrees."""
    lean = np.sqrt(0.5)
    depth_mm = 1000 / (lean * (1 + (np.arange(481) - 240) / 400))
    image = np.tile(depth_mm.round().astype(np.uint16)[:, None], 641)
    Image.fromarray(image).save(folder / "frame-000000.depth.png")
    pose = [[1, 0, 0, 0], [0, -lean, lean, -1], [0, -lean, -lean, 1], [0, 0, 0, 1]]
    np.savetxt(folder / "frame-000000.pose.txt", pose)
    np.savetxt(folder / "camera-intrinsics.txt", [[400, 0, 320], [0, 400, 240], [0, 0, 1]])
    page = folder / "slab.html"
    words = ("--voxel", "0.01", "--bounds=-0.6,-0.4,-1,0.6,0.4,1", "--scale", "1000", "-o", page)
    subprocess.run([PROGRAM, folder, *words], check=True, capture_output=True)
    return page


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.page, cls.preview = Path(folder.name) / f"{NAME}.html", Path(folder.name) / "a.png"
        words = ("--voxel", "0.04", "--texture", "-o", cls.page, "--preview", cls.preview)
        subprocess.run([PROGRAM, ROOM, *words], check=True, capture_output=True)
        cls.slab = make_slab(Path(folder.name))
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
        self.clock = time.time()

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

    def press(self, button):
        frames = self.frames()
        self.browser.find_element(By.ID, button).click()
        return self.picture_after(frames)

    def tap(self, device, x, y, times=1):
        """The taps are 0.1 s apart, and long after any before, however slow the machine is."""
        self.clock += 10
        if device == "Mouse":
            place = {"x": x, "y": y, "button": "left"}
            events = {"type": "mousePressed", **place}, {"type": "mouseReleased", **place}
        else:
            down = {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]}
            events = down, {"type": "touchEnd", "touchPoints": []}
        for number in range(times):
            stamp = {"timestamp": self.clock + 0.1 * number}
            picture = self.send(device, *({**event, **stamp} for event in events))
        return picture

    def marks(self):
        """The places of the measured points in the window."""
        circles = self.browser.find_elements(By.TAG_NAME, "circle")
        shown = [circle for circle in circles if circle.is_displayed()]
        return [[float(c.get_attribute(name)) for name in ("cx", "cy")] for c in shown]

    def label(self):
        return self.browser.find_element(By.TAG_NAME, "text").get_attribute("textContent")

    def open_slab_from_above(self):
        """Returns the first column, the first row and the last column that the slab covers."""
        self.browser.get(self.slab.as_uri())
        self.picture_after(None)
        rows, columns = np.nonzero(self.covered(self.press("top")))
        return int(columns.min()), int(rows.min()), int(columns.max())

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
        np.testing.assert_array_equal(self.press("reset"), self.home)
        np.testing.assert_array_equal(self.touch([(400, 300)], [(550, 300)]), turned)

    def test_the_wheel_and_a_pinch_zoom(self):
        wheel = {"type": "mouseWheel", "x": 400, "y": 300, "deltaX": 0, "deltaY": 460}
        small = self.covered(self.send("Mouse", wheel)).mean()
        self.assertLess(small, 0.4 * self.covered(self.home).mean())
        pinched = self.touch([(430, 300), (530, 300)], [(380, 300), (580, 300)])
        self.assertGreater(self.covered(pinched).mean(), 2.5 * small)

    def test_it_measures_in_the_unit_of_the_model_by_mouse_and_by_finger(self):
        left, top, right = self.open_slab_from_above()
        self.assertAlmostEqual((left + right) / 2, 480, delta=2)
        self.assertTrue(10 < min(left, top) < 50, (left, top))
        # The slab may lie at any angle, so its corners are the pixels farthest from its middle.
        pixels = np.argwhere(self.covered(self.press("measure")))[:, ::-1] - (480, 360)
        near_corner = 0.9 * pixels[np.argmax(np.hypot(*pixels.T))]
        ends = [(near_corner * side + (480, 360)).tolist() for side in (1, -1)]
        for device in ("Mouse", "Touch"):
            self.tap(device, 5, 5)
            self.tap(device, *ends[0])
            self.assertEqual(self.label(), "")
            self.tap(device, *ends[1])
            np.testing.assert_allclose(self.marks(), ends, atol=1)
            number, unit = self.label().split()
            self.assertEqual(unit, "mm")
            length = float(number.replace(",", ""))
            self.assertAlmostEqual(length / (0.9 * np.hypot(1190, 790)), 1, delta=0.015)
        self.press("measure")
        self.assertEqual(self.marks(), [])

    def test_a_double_click_or_tap_brings_its_point_to_the_middle_and_sets_no_mark(self):
        for device in ("Mouse", "Touch"):
            self.open_slab_from_above()
            self.press("measure")
            self.tap(device, 560, 300)
            self.tap(device, 600, 330, times=2)
            # The mark is twice as far from the focused point as it was, or nearly so off the axis.
            np.testing.assert_allclose(self.marks(), [[480 - 80, 360 - 60]], atol=3)
        self.assertEqual(self.browser.get_log("browser"), [])


if __name__ == "__main__":
    unittest.main()
