"""The parts of the decision benchmark that could mislead without failing."""

from decision_targets import judge
from decision_work import CLEANED, INT8, TRACED, Results, Timing


def timing(model, backend, one_ms, **changes):
    usual = {"device": "", "software": False, "threads": 2, "stages_ms": {"read": one_ms}}
    return Timing(model=model, backend=backend, median_ms={"one": one_ms}, **usual | changes)


def test_a_target_is_judged_on_a_pages_own_path_and_on_real_hardware():
    timings = [
        timing(TRACED, "wasm", 300),
        timing(CLEANED, "wasm", 140),
        timing(INT8, "wasm", 100),
        timing(INT8, "wasm", 10, default=False),
        timing(TRACED, "webgpu", 900, software=True),
        timing(INT8, "webgpu", 1, software=True),
    ]
    rows = {name: rest for name, _, *rest in judge(Results(checkpoint_sha256="", timings=timings), {INT8: 446})}
    assert rows["WASM on 2 threads, *one*, speed-up over cleaned int8"] == ["1.4", "missed"]
    assert rows["WASM, cached weights to a first answer, speed-up over traced"] == ["3", "met"]
    assert rows["GPU, *one*, speed-up over traced int8"] == ["", "not measured"]
    assert rows["int8 download, MB"] == ["446", "missed"]
