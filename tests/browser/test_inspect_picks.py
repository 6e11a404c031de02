"""`inspect` says of a site what its page then does."""

import tabship
from support.files import editing_json

DESCRIBE = """async (options) => {
  const { openSite } = await import("./lib/site/index.js");
  const { planChoices } = await import("./lib/site/choices.js");
  return (await planChoices(await openSite(new URL(".", location).href), options)).choices[0];
}"""


def test_pick_and_download_are_the_pages_own(site_copy, page):
    def assert_same_as_the_page():
        (model,) = tabship.inspect(site_copy).models
        found = {(variant.precision, load.backend): load for variant in model.variants for load in variant.loads}
        for (precision, backend), load in found.items():
            choice = page.evaluate(DESCRIBE, {"backend": backend, "variant": precision})
            assert (load.compute, load.download_bytes) == (choice["compute"], choice["bytes"])
            assert load.picked == (page.evaluate(DESCRIBE, {"backend": backend})["variant"] == precision)
        return {(*key, load.compute) for key, load in found.items() if load.picked}

    # A GPU with fp16 arithmetic, which this browser's adapter need not be.
    page.add_init_script("""navigator.gpu.requestAdapter = async () => ({
      info: { vendor: "test" }, features: new Set(["shader-f16"]),
      limits: { maxStorageBufferBindingSize: 2 ** 30, maxBufferSize: 2 ** 30 } })""")
    with tabship.serve(site_copy, port=0) as url:
        page.goto(url + "site.json")
        assert assert_same_as_the_page() == {("int8", "webgpu", "fp32"), ("int8", "wasm", "fp32")}
        with editing_json(site_copy / "verdicts.json") as record:
            for verdict in (verdict for verdict in record["verdicts"] if verdict["backend"] == "webgpu"):
                verdict["status"] = "failed" if verdict["variant"] == "int8" else "passed"
        assert assert_same_as_the_page() == {("fp16", "webgpu", "fp32"), ("fp16", "wasm", "fp32")}
