/** The judge: a claim, what to check it against, and the gate's thresholds. */

import { element } from "../../../ui/dom.js";
import { modeSwitch } from "../../../ui/widgets/controls.js";
import { labelled } from "../../../ui/widgets/fields.js";
import { panel } from "../../../ui/widgets/layout.js";
import { judge, PRESET_NAMES } from "../judge.js";
import { createVerdict } from "./judge-result.js";
import { passageList } from "./passage-list.js";
import { createQueryForm } from "./query-form.js";
import { createScopeMenu } from "./scope-menu.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Preset } from "../judge.js" */
/** @import { Library } from "../library.js" */

const PRESET_HINTS = {
  two: "The model picks supported or not supported.",
  three: "The model also tells a contradiction from a claim that is not mentioned.",
  noul: "The model says how likely it is that the evidence supports the whole claim.",
};

/**
 * @param {AppContext} context
 * @param {Library} library
 */
export function createJudgeView(context, library) {
  const presets = /** @type {Preset[]} */ (Object.keys(PRESET_NAMES));
  const sliders = Object.fromEntries(
    presets.map((name) => [name, context.thresholds(`judge-${name}`, () => query.regate())]),
  );
  /** @type {Preset} */
  let preset = "two";

  const scope = createScopeMenu(library, {
    onPick() {
      query.leaveExample();
      query.refresh();
    },
    onEdit: () => query.edited(),
  });

  const query = createQueryForm(context, library, {
    id: "judge",
    noun: "claim",
    action: "Judge",
    onExample: scope.write,
    check: scope.check,
    async ask(claim, models) {
      const [within, options] = [scope.read(), { preset, k: library.options.k }];
      const documents = library.documents(within);
      const index = await library.index(models, within);
      const judgment = await judge(claim, index, models, options);
      const evidence = passageList(judgment.hits, index, documents);
      return createVerdict(judgment, evidence, sliders[options.preset].values, context);
    },
  });

  const presetHint = element("p", { class: "hint" });
  const presetSwitch = modeSwitch("How the model is asked", PRESET_NAMES, (chosen) => {
    showPreset(chosen);
    query.refresh();
  });

  /** @param {Preset} chosen */
  function showPreset(chosen) {
    preset = chosen;
    presetSwitch.show(chosen);
    presetHint.textContent = PRESET_HINTS[chosen];
    for (const name of presets) sliders[name].element.hidden = name !== chosen;
  }

  showPreset(preset);
  const input = panel(
    { title: "Ask" },
    labelled("Claim", query.area),
    ...scope.elements,
    element("div", { class: "labelled presets" }, presetSwitch.element, presetHint),
    query.button,
  );
  const gate = panel(
    { title: "Gate", hint: "Moving a slider gates the same answer again, with no call to the model." },
    ...presets.map((name) => sliders[name].element),
  );
  return { element: query.layOut(input, "Verdict", gate), onShow: query.onShow };
}
