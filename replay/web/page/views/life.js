import { h } from "../dom.js";
import { plural } from "../format.js";
import { aside, card, momentLink, nodeLink, podLink, tag } from "../parts.js";
import { amended, parameter } from "../place.js";
/** @import { PodPage, Step } from "../shapes.js" */

const attempts = ["chosen", "preempting", "rejected", "error", "verdict"];
const relations = new Map([["preempted", "Preempted by"], ["preempting", "Victims"], ["displaced", "Displaced by"]]);

/** @param {PodPage} page */
export function lifeCard({ life, omittedSteps, evidence }) {
  const shown = evidence?.check === "unrecorded" ? 0 : evidence?.sequence;
  return card("Life",
    h("ol", { id: "life", class: "steps" }, life.map((step) => line(step, step.sequence === shown))),
    Boolean(omittedSteps) && aside(`${plural(omittedSteps ?? 0, "early step")} left out.`),
    parameter("decision") && aside(h("a", { href: amended({ decision: "" }) }, "Back to the whole story")));
}

/**
 * @param {Step} step
 * @param {boolean} shown whether the node results on the page are this step's
 */
function line(step, shown) {
  const examine = !shown && attempts.includes(step.what) && h("a", { href: amended({ decision: step.sequence }) }, "Examine");
  return h("li", { "aria-current": shown && "step" }, momentLink(step), tag(step.what),
    h("span", {}, step.text, " ", examine, step.woken && h("span", { class: "woken" }, `woken by ${step.woken}`)));
}

/**
 * Links to the pod's node, its victims and its preemptor.
 * @param {PodPage} page
 */
export function relatives({ life, onNode, nominatedTo }) {
  const links = [...relations].flatMap(([what, label]) => {
    const pods = new Map(life.filter((step) => step.what === what).flatMap((step) => step.pods ?? []).map((pod) => [pod.uid, pod]));
    return pods.size > 0 ? [h("span", { class: what }, label, [...pods.values()].map((pod) => podLink(pod)))] : [];
  });
  return h("p", { class: "relatives" },
    onNode && h("span", {}, "Node", nodeLink(onNode)), !onNode && nominatedTo && h("span", {}, "Nominated to", nodeLink(nominatedTo)), links);
}
