import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, plural } from "../format.js";
import { adviceList, aside, card, figure, nodeLink, pager, podLink, table, tag } from "../parts.js";
import { address, amended, href, parameter } from "../place.js";
import { domainsLink } from "./gang.js";
import { outcomes } from "./outcomes.js";
import { spreadCard } from "./spread.js";
/** @import { Member, Spread, WorkloadPage } from "../shapes.js" */

const pageSize = 100;

/** @returns {import("../stage.js").View} */
export function workloadView() {
  const element = h("div");
  /** @type {{asked: string, spread: Spread} | undefined} */
  let kept;

  /**
   * The spread is of the whole stretch, so it is not asked for again while the cursor moves within what it holds.
   * @param {WorkloadPage} page
   * @param {AbortSignal} signal
   */
  async function spreadFor(page, signal) {
    const query = { kind: parameter("kind"), name: parameter("name"), from: parameter("from"), to: parameter("to") };
    const asked = address("", query);
    const outgrown = kept && !query.to && Date.parse(page.asOf) > Date.parse(kept.spread.coverage.to);
    if (kept?.asked !== asked || outgrown) kept = { asked, spread: await get("spread", query, signal) };
    return kept.spread;
  }

  /** @param {AbortSignal} signal */
  async function load(signal) {
    const query = Object.fromEntries(["kind", "name", "outcome", "offset", "at"].map((name) => [name, parameter(name)]));
    const page = await get("workload", { ...query, limit: pageSize }, signal);
    const spread = await spreadFor(page, signal);
    const [first, ...rest] = page.answer;
    fill(element,
      h("div", { class: "title" }, h("a", { href: href("workloads") }, "Workloads"), h("h1", {}, `${page.namespace}/${page.name}`), tag(page.kind)),
      h("section", { id: "answer", class: "card answer" }, h("p", { class: "lead" }, first), rest.length > 0 && h("p", {}, rest.join(" "))),
      figures(page), spreadCard(spread, page),
      h("div", { class: page.pendingReasons.length > 0 && "columns urgent-side" }, podsCard(page), reasonsCard(page)));
    return page;
  }
  return { title: parameter("name"), element, load };
}

/** @param {WorkloadPage} page */
function figures({ wanted, placed, onDeadNodes, pending, neverCreated, terminating, stuck, finished }) {
  const warning = (/** @type {number} */ n, /** @type {string} */ text) => n > 0 && h("span", { class: "detail" }, h("span", { class: "bad" }, `${count(n)} ${text}`));
  return h("div", { class: "figures" },
    figure("Wanted", wanted === null ? "unknown" : count(wanted)),
    figure("Placed", count(placed), warning(onDeadNodes, "on nodes that are down")),
    figure("Pending", count(pending)),
    neverCreated !== null && figure("Never created", count(neverCreated)),
    figure("Terminating", count(terminating.length), warning(stuck, "stuck")),
    finished > 0 && figure("Finished", count(finished)));
}

/** @param {WorkloadPage} page */
function podsCard(page) {
  const choice = (/** @type {string} */ outcome, /** @type {string} */ text, tone = "") =>
    h("a", { class: `tag ${tone}`, href: amended({ outcome, offset: "" }), "aria-current": parameter("outcome") === outcome && "true" }, text);
  const choices = [...outcomes].map(([outcome, { label, tone }]) => {
    const n = page.outcomes[outcome] ?? 0;
    return n > 0 && choice(outcome, `${count(n)} ${label}`, tone);
  });
  return card(h("span", { id: "outcomes", class: "chips" }, "Pods", choice("", "all"), choices),
    page.total === 0 ? aside("There is no such pod at this moment.") : table(["Pod", "Outcome", "Node", "Zone", ">Waiting"], page.pods.map(row)),
    pager(page.pods.length, page.total, pageSize));
}

/** @param {Member} pod */
function row(pod) {
  const { label = pod.outcome, tone = "" } = outcomes.get(pod.outcome) ?? {};
  const node = pod.nominatedNode ? ["nominated to ", nodeLink(pod.nominatedNode)] : pod.node && nodeLink(pod.node);
  return [podLink(pod), tag(label, tone), node, pod.zone, pod.wait];
}

/** @param {WorkloadPage} page */
function reasonsCard({ kind, namespace, name, pendingReasons, advice, gang }) {
  const rows = pendingReasons.map(({ reason, count: size, example }) => h("li", {},
    h("a", { class: "tag warn", href: href("pending", { namespace, workload: `${kind}/${name}`, why: reason }) }, plural(size, "pod")),
    h("span", {}, reason, h("span", { class: "woken" }, "such as ", podLink({ namespace, name: example, uid: "" })))));
  return rows.length > 0 && card("Why they wait", h("ol", { id: "reasons", class: "reasons" }, rows),
    gang && [aside(gang.reason), domainsLink(gang)], adviceList(advice, `What would place ${pendingReasons[0]?.example}`));
}
