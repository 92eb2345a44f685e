// Puts the page together, and keeps it in step with the URL and with the log.

import { get, Refusal } from "./api.js";
import { warnings } from "./banner.js";
import { fill, h } from "./dom.js";
import { Header } from "./header.js";
import { failure, loading } from "./notice.js";
import { amend, isAdrift, onMove, openOn, parameter, pin } from "./place.js";
import { signIn } from "./signin.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";
import { takeTokenFromLink } from "./token.js";
/** @import { Status } from "./shapes.js" */

const pollEvery = 1000;
/** Waiting times grow on a live log even when nothing is written. */
const idlePolls = 2;

const timeline = new Timeline();
const header = new Header(() => timeline.pinned());
const stage = new Stage((at, moment) => timeline.showMoment(at, moment));
const banner = h("div", { class: "banner", role: "status" });
const dock = h("div", { class: "dock" });
/** @type {Status | undefined} set while there is a log to show */
let shown;
/** When the last status came, by the server's clock and by the browser's. */
let heard = { now: "", at: 0 };
let stale = false;
let polls = 0;

/** @param {Status} status */
function show(status) {
  if (!shown) openOn(status.plan ? "plan" : "summary");
  header.showSource(status);
  if (status.state === "waiting") {
    interrupt(loading("Waiting for the log", status.error && h("span", { class: "cause" }, status.error), status.hint, "This page goes on by itself once there is one."));
    return;
  }
  const before = shown;
  shown = status;
  heard = { now: status.now, at: Date.now() };
  fill(banner, warnings(status));
  fill(dock, timeline.element);
  timeline.showStatus(status);
  if (!before) showPlace();
  else if (!stale) stale = stage.failed || isStale(before, status);
  if (stale && stage.rested) {
    stale = false;
    stage.refresh();
  }
}

/**
 * @param {Status} before
 * @param {Status} now
 */
function isStale(before, now) {
  if (before.state !== now.state || before.error !== now.error || before.notice !== now.notice) return true;
  if (parameter("at")) return false;
  if (before.read !== now.read) return true;
  if (!now.live) return false;
  // Drawing again would drop the text that the reader has selected.
  if (getSelection()?.type === "Range") return false;
  polls++;
  return polls % idlePolls === 0;
}

/**
 * Ages the last status while berth ui gives no new one. The browser's clock may differ from the server's, so it only measures.
 * @param {Status} last
 */
function showSilence(last) {
  const now = new Date(Date.parse(heard.now) + Date.now() - heard.at).toISOString();
  const currentAt = last.writer && last.writer !== "unknown" ? last.currentAt : heard.now;
  shown = { ...last, live: false, notice: "berth ui does not answer.", now, currentAt };
  fill(banner, warnings(shown));
  timeline.showStatus(shown);
}

/** @param {HTMLElement} notice */
function interrupt(notice) {
  shown = undefined;
  fill(banner);
  fill(dock);
  stage.interrupt(notice);
}

async function poll(tokenGiven = false) {
  try {
    if (!document.hidden || !shown) show(await get("status", {}, AbortSignal.timeout(5 * pollEvery)));
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) {
      interrupt(h("div"));
      stage.interrupt(signIn(tokenGiven, () => poll(true)));
      return;
    }
    if (shown) showSilence(shown);
    else interrupt(failure(error, "Trying again."));
  }
  setTimeout(poll, pollEvery);
}

async function showPlace() {
  header.showPlace();
  if (!shown) return;
  if (isAdrift()) {
    const at = parameter("at");
    // If it names no moment, the view says why.
    const moment = await get("moment", { at }, AbortSignal.timeout(30 * pollEvery)).catch(() => undefined);
    if (at !== parameter("at") || !shown) return;
    if (moment) {
      amend({ at: pin(moment) });
      return;
    }
  }
  timeline.showPlace();
  stage.showPlace();
}

onMove(showPlace);
takeTokenFromLink();
// The link of a restarted berth ui may differ from this page's address only in its token, and then nothing is loaded.
addEventListener("hashchange", () => {
  const taken = takeTokenFromLink();
  if (taken) location.reload();
});
document.body.append(header.element, banner, dock, stage.element);
header.showPlace();
interrupt(loading("Loading"));
poll();
