import { fill, h } from "./dom.js";

const tip = h("div", { class: "tooltip", hidden: true, "aria-hidden": "true" });

/**
 * Shows the one tooltip beside a point of the window.
 * @param {number} x
 * @param {number} y
 * @param {import("./dom.js").Child[]} content
 */
export function showTip(x, y, content) {
  fill(tip, content);
  tip.hidden = false;
  document.body.append(tip);
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = `${Math.max(4, x + width + 30 > innerWidth ? x - width - 14 : x + 14)}px`;
  tip.style.top = `${Math.max(4, y + height + 20 > innerHeight ? y - height - 14 : y + 14)}px`;
}

export function hideTip() {
  tip.hidden = true;
}

addEventListener("scroll", hideTip);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") hideTip();
});
