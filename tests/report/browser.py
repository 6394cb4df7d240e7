"""Opens a page in headless Chromium, takes the steps that come as JSON, and prints what it saw as JSON.

Usage: browser.py PAGE [no-script]
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright


def take(page, action, selector, *arguments):
    """Returns a list of texts: those of the matching elements, or of the tooltip."""
    found = page.locator(selector)
    if action == "texts":
        return found.all_text_contents()
    if action == "shown":
        return [text for text in found.all_inner_texts() if text]
    if action == "evaluate":
        return [page.evaluate(arguments[0])]
    if action == "click":
        found.click()
    elif action == "press":
        for key in arguments:
            found.press(key)
    else:
        # Scrolling hides the tooltip, so it must be over before the pointer moves.
        found.evaluate("plot => (plot.scrollIntoView(), new Promise(done => requestAnimationFrame(done)))")
        box = found.bounding_box()
        page.mouse.move(box["x"] + arguments[0] * box["width"], box["y"] + arguments[1] * box["height"])
    return page.locator("#tip:visible > *").all_text_contents()


def main():
    address = Path(sys.argv[1]).resolve().as_uri()
    chromium = shutil.which("chromium") or sys.exit("there is no chromium on PATH: run tests/install.sh")
    complaints, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page = browser.new_page(java_script_enabled="no-script" not in sys.argv[2:], offline=True)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: request.url == address or requests.append(request.url))
        page.goto(address)
        seen = [take(page, *step) for step in json.load(sys.stdin)]
        browser.close()
    json.dump({"complaints": complaints, "requests": requests, "seen": seen}, sys.stdout)


main()
