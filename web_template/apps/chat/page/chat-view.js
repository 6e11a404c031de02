/** The conversation, the box to write in, and the tools beside them. */

import { element, fill, setText } from "../../../ui/dom.js";
import { createModelButton } from "../../../ui/model-button.js";
import { button } from "../../../ui/widgets/controls.js";
import { submitOnEnter } from "../../../ui/widgets/fields.js";
import { columns } from "../../../ui/widgets/layout.js";
import { clearError } from "../../shared/page/error-bar.js";
import { createNetwork, createTierSwitch } from "../../shared/page/network.js";
import { Conversation, readMessage } from "../conversation.js";
import { DEFAULT_PERSONA } from "../persona.js";
import { chatTools } from "../toolbox.js";
import { createToolsPanel } from "./tools-panel.js";
import { createTurnCard } from "./turn-card.js";
import { SITE } from "./url-fragment.js";

/** @import { AppContext } from "../../shared/types.js" */
/** @import { Turn } from "../conversation.js" */
/** @import { Persona } from "../persona.js" */

const FOLLOWING_PIXELS = 60;

/**
 * @param {AppContext} context
 * @param {import("./size-panel.js").SizePanel} sizePanel
 * @param {(persona: Persona) => unknown} onAgent Is told whom the chat is with, whenever one starts or resumes.
 */
export function createChatView(context, sizePanel, onAgent) {
  const { host, guard, content } = context;
  const network = createNetwork(context, followNetwork);
  const gateway = content.gateway ? createTierSwitch(context, "gateway", followGateway) : null;
  const tools = chatTools(content.tools, { fetch: network.fetch, gateway: gateway ? SITE : undefined });
  const toolsPanel = createToolsPanel(tools, network, gateway);
  /** @type {Persona} */
  let persona = DEFAULT_PERSONA;
  let conversation = new Conversation();
  /** @type {AbortController | null} */
  let stopper = null;
  /** @type {Turn | null} Is sent in place of what is typed, which stays. */
  let retried = null;

  const emoji = element("span", { id: "agent-emoji", "aria-hidden": "true" });
  const name = element("h3", { id: "agent-name", dir: "auto" });
  const origin = element("p", { id: "agent-origin", class: "notice warning" });
  const turns = element("ol", { id: "turns" });
  const log = element("div", { id: "log", role: "log", "aria-label": "Conversation", tabindex: 0 }, turns);
  const message = element("textarea", {
    id: "message",
    rows: 1,
    dir: "auto",
    placeholder: "Message",
    "aria-label": "Message",
  });
  const send = createModelButton(host, { id: "send", action: "Send", busy: "Send" }, guard(takeTurn));
  const stop = button({ id: "stop", class: "button secondary" }, "Stop", () => stopper?.abort());
  const examples = element("div", { id: "examples", class: "chips", role: "group", "aria-label": "Examples" });

  function followGateway() {
    network.allowedHosts.clear();
    followNetwork();
  }

  function followNetwork() {
    conversation.allowsNetwork = network.isOn();
    conversation.allowsGateway = gateway?.isOn() ?? false;
    const usable = conversation.tools;
    toolsPanel.show(usable);
    const off = tools.filter((tool) => !usable.includes(tool)).map(({ id }) => id);
    for (const chip of examples.querySelectorAll("button")) chip.hidden = off.includes(chip.dataset.tool ?? "");
  }

  /**
   * @param {Persona} next
   * @param {string} note
   */
  function restart(next, note) {
    stopper?.abort();
    const earlier = { persona, conversation, note: origin.textContent, cards: [...turns.children] };
    const fresh = new Conversation({ persona: next, tools, shots: content.shots, allowedHosts: network.allowedHosts });
    const greeting = element("p", { id: "greeting", class: "bubble", dir: "auto" }, next.greeting);
    resume({ persona: next, conversation: fresh, note, cards: [element("li", {}, greeting)] });
    if (earlier.cards.length < 2) return;
    context.offerUndo(`Ended the chat with ${earlier.persona.name}.`, () => {
      // Whatever has been said since is then on offer in its turn.
      restart(persona, origin.textContent);
      resume(earlier);
    });
  }

  /** @param {{persona: Persona, conversation: Conversation, note: string, cards: Element[]}} chat */
  function resume(chat) {
    ({ persona, conversation } = chat);
    setText(emoji, persona.emoji);
    setText(name, persona.name);
    setText(origin, chat.note);
    fill(turns, ...chat.cards);
    examples.hidden = chat.cards.length > 1;
    followNetwork();
    onAgent(persona);
  }

  async function takeTurn() {
    clearError();
    const text = readMessage(retried?.text ?? message.value);
    if (retried === null) message.value = "";
    const plan = retried?.plan;
    const card = createTurnCard(text, async (turn) => {
      retried = turn;
      const pressed = send.press();
      retried = null;
      await pressed;
    });
    const current = conversation;
    stopper = new AbortController();
    const { signal } = stopper;
    let hasPlan = false;
    /** @param {Turn} turn */
    function onUpdate(turn) {
      const isFollowing = log.scrollHeight - log.scrollTop - log.clientHeight < FOLLOWING_PIXELS;
      hasPlan = turn.plan !== undefined;
      card.show(turn);
      if (isFollowing) log.scrollTop = log.scrollHeight;
    }

    examples.hidden = true;
    stop.hidden = false;
    turns.append(card.element);
    log.scrollTop = log.scrollHeight;
    // A load cannot be stopped, but the turn that waits for it can.
    signal.addEventListener("abort", () => {
      if (!card.element.dataset.stage) onUpdate({ text, stage: "stopped", answer: "", forgotten: 0 });
    });
    try {
      await host.use((generator) =>
        current.send(text, {
          engine: generator,
          contextTokens: sizePanel.contextTokens(),
          plan,
          confirm: card.confirm,
          onUpdate,
          signal,
        }),
      );
    } catch (error) {
      // A turn that got as far as a plan may have run a tool, which must stay in sight.
      if (!hasPlan) {
        card.element.remove();
        message.value ||= text;
      }
      throw error;
    } finally {
      if (document.activeElement === stop || card.element.contains(document.activeElement)) message.focus();
      stop.hidden = true;
    }
  }

  // Another size waits for the turn to end, which it might never do while it asks for a yes.
  sizePanel.menu.addEventListener("change", () => stopper?.abort());
  submitOnEnter(message, send.press);
  for (const { text, tool } of /** @type {{text: string, tool?: string}[]} */ (content.examples)) {
    const pick = () => {
      message.value = text;
      message.focus();
    };
    examples.append(button({ class: "chip", dir: "auto", "data-tool": tool ?? "" }, text, pick));
  }
  stop.hidden = true;

  const head = element(
    "header",
    { class: "spread" },
    emoji,
    name,
    button({ id: "new-chat", class: "button quiet" }, "New chat", () => restart(persona, origin.textContent)),
  );
  const composer = element("div", { class: "composer row" }, message, stop, send.element);
  const chat = element("section", { class: "panel card stack chat" }, head, origin, log, examples, composer);
  return {
    element: columns("chat-columns", chat, toolsPanel.element),
    restart,
  };
}
