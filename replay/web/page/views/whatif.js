import { get, post, Refusal } from "../api.js";
import { button, fill, h } from "../dom.js";
import { count, instant } from "../format.js";
import { empty, failure, loading } from "../notice.js";
import { pack, unpack } from "../packing.js";
import { aside, card, podLink, table, workloadLink } from "../parts.js";
import { address, amended, go, onMove, parameter, pin, view } from "../place.js";
import { beside } from "./beside.js";
import { zoneLabel } from "./groups.js";
import { stretchText } from "./stretch.js";
/** @import { At, WhatIf } from "../shapes.js" */

/** While the timeline is dragged, only a moment that stays this long is replayed. In milliseconds. */
const settle = 250;
const example = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: berth
  pluginConfig:
  - name: NodeResourcesFit
    args: {scoringStrategy: {type: MostAllocated}}`;

/** The replay that is under way. It outlasts the view's load, so that a long one holds up neither the form nor the timeline. */
let running = new AbortController();
onMove(() => {
  if (view() !== "whatif") running.abort();
});

/** @returns {import("../stage.js").View} */
export function whatIfView() {
  const lose = h("input", { id: "lose", placeholder: `n1,n2 or ${zoneLabel}=eu-1a`, autocomplete: "off", spellcheck: "false" });
  const config = h("textarea", { id: "config", rows: 7, placeholder: example, spellcheck: "false" });
  const start = h("select", { id: "start" },
    h("option", { value: "" }, "the start of the stretch in view"), h("option", { value: "moment" }, "the moment on show"));
  const form = h("form", { class: "card question" },
    h("label", {}, "Lose these nodes", h("small", {}, "names, or a label selector"), lose),
    h("label", { class: "tall" }, "Use this configuration", h("small", {}, "a KubeSchedulerConfiguration; it becomes part of the link"), config),
    h("label", {}, "Beginning at", start),
    h("div", {}, h("button", { class: "primary" }, "Replay")));
  const result = h("div", { id: "result", "aria-live": "polite" });
  /** @type {At | undefined} */
  let moment;
  /** What the form was last filled from, and what the result is for. */
  let filled = "";
  let asked = "";

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const question = { lose: lose.value.trim(), config: await pack(config.value.trim()), start: start.value };
    asked = "";
    go(amended({ ...question, at: parameter("at") || (moment && pin(moment)) }));
    replay();
  });

  async function replay() {
    const stretch = { at: parameter("at"), from: parameter("from"), to: parameter("to"), group: zoneLabel };
    const wanted = address("", { ...stretch, ...questionInLink() });
    if (wanted === asked || view() !== "whatif") return;
    asked = wanted;
    running.abort();
    running = new AbortController();
    if (!parameter("lose") && !parameter("config")) {
      fill(result, empty("Nothing is asked yet", "Name some nodes, paste a configuration, or both. The log is only read."));
      return;
    }
    const unreachable = await run(result, stretch, running);
    // The view is loaded again when an outage ends, and then has to ask again.
    if (unreachable) asked = "";
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    moment = await get("moment", { at: parameter("at") }, signal);
    const question = address("?", questionInLink());
    if (question !== filled) {
      filled = question;
      lose.value = parameter("lose");
      start.value = parameter("start");
      config.value = await unpack(parameter("config")).catch(() => "");
    }
    replay();
    return moment;
  }

  const title = h("div", { class: "title" }, h("h1", {}, "What if"), aside("Replays the log with a change, as berth replay --closed-loop does"));
  return { title: "What if", element: h("div", {}, title, form, result), load };
}

function questionInLink() {
  return { lose: parameter("lose"), config: parameter("config"), start: parameter("start") };
}

/**
 * @param {HTMLElement} result
 * @param {import("../place.js").Parameters} stretch
 * @param {AbortController} controller
 * @returns {Promise<boolean>} whether berth ui or its log was out of reach
 */
async function run(result, stretch, controller) {
  const { lose, config, start } = questionInLink();
  const cancel = button("Cancel", () => {
    controller.abort();
    result.replaceChildren(empty("Cancelled", "Press Replay to ask again."));
  }, { id: "cancel" });
  // fill would keep an equal notice, and with it the button of the run before.
  result.replaceChildren(loading("Replaying", cancel));
  try {
    const text = await unpack(config).catch(() => {
      throw new Refusal(400, { error: "the configuration in this link is cut short, or too long" });
    });
    await new Promise((resolve) => setTimeout(resolve, settle));
    const answer = await post("whatif", stretch, { lose: lose ? [lose] : [], config: text, atMoment: start === "moment" }, controller.signal);
    if (!controller.signal.aborted) fill(result, report(answer));
    return false;
  } catch (error) {
    if (controller.signal.aborted) return false;
    const notice = failure(error);
    if (error instanceof Refusal && error.status === 400) notice.querySelector("h2")?.replaceChildren("This cannot be replayed");
    fill(result, notice);
    return error instanceof Refusal && [0, 503].includes(error.status);
  }
}

/** @param {WhatIf} answer */
function report(answer) {
  const { comparison, workloads, assumptions, notes = [] } = answer;
  const atEnd = answer.sequence === answer.last ? {} : { at: answer.last };
  const totals = table(["", ...comparison.runs.map((run) => `>${run}`), ">Change"], comparison.rows.map((row) => [row.title, ...row.values, row.change && h("strong", {}, row.change)]));
  const short = workloads.map((w) => [workloadLink(w), count(w.placed), count(w.pending + w.notCreated), count(w.lost)]);
  return [
    h("section", { id: "answer", class: "card answer" }, h("p", { class: "lead" }, answer.answer),
      answer.remarks.map((remark) => h("p", {}, remark)), aside(answer.first > answer.last ? `At ${instant(answer.asOf)}` : stretchText(answer)), notes.map((note) => aside(note))),
    card(["Nodes ", h("small", {}, "at the end of the stretch")],
      beside({ title: "Recorded", layout: answer.recorded, at: atEnd }, { title: "What if", layout: answer.whatIf })),
    h("div", { class: "columns" },
      h("div", { id: "fates" }, answer.fates.map(fatesCard), answer.fates.length === 0 && card("Pods", aside("Every pod has its recorded fate."))),
      h("div", {}, h("div", { id: "comparison" }, card("Totals", totals)),
        short.length > 0 && card("Workloads that would be short of pods", table(["Workload", ">Placed", ">Pending", ">Not replaced"], short)),
        assumptions.length > 0 && card("Assumed", assumptions.map((text) => aside(text))))),
  ];
}

/** @param {WhatIf["fates"][number]} fates */
function fatesCard({ title, total, pods }) {
  return card([`${title} `, h("small", {}, count(total))],
    table(["Pod", "Recorded", "What if"], pods.map((pod) => [podLink(pod), pod.recorded, pod.whatIf])),
    pods.length < total && aside(`And ${count(total - pods.length)} more, which berth replay --limit 0 lists.`));
}
