"""What a visitor does on the chat app's page."""

import base64
import json
import zlib

from playwright.sync_api import expect

from support.apps import wait_for_app

# An untrained model picks at random. With `wanted` as the whole schema, it still writes the plan itself.
STEER = """(wanted) => {
  const { model } = tabship, { generateRaw } = Object.getPrototypeOf(model);
  model.generateRaw = (prompt, onToken, options) =>
    generateRaw.call(model, prompt, onToken, options.schema ? { ...options, schema: { const: wanted } } : options);
}"""


def link(**fields):
    deflated = zlib.compress(json.dumps({"version": 1, "name": "A", "maxTokens": 8, **fields}).encode(), wbits=-15)
    return "#agent=" + base64.urlsafe_b64encode(deflated).decode().rstrip("=")


def visit(page, root, fragment=""):
    page.goto(f"{root}apps/chat/index.html?backend=wasm{fragment}")
    return wait_for_app(page)


def say(page, text, wanted=None, until="done"):
    if wanted:
        page.evaluate(STEER, wanted)
    expect(page.locator("#send")).to_have_attribute("aria-disabled", "false")
    turn = page.locator(".turn").nth(page.locator(".turn").count())
    page.fill("#message", text)
    page.press("#message", "Enter")
    expect(turn).to_have_attribute("data-stage", until)
    return turn
