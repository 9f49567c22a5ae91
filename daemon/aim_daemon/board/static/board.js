// Live updating and keyboard shortcuts. Every page and form works without this script.
"use strict";

const POLL_MS = 1500;
const AGES_MS = 20_000; // how long "3 min ago", a lease's time left and who is idle may go unrefreshed
const REACTION_MS = 700; // a click this soon after a button moved was aimed at what was there before
let refreshed = Date.now();
let pointer = null; // where a mouse was last moved to
let displaced = { until: 0, keys: new Set() };

function showLocalTimes(within) {
  for (const time of within.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    if (isNaN(moment)) continue;
    time.title = moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
    if (!("local" in time.dataset)) continue;
    const year = moment.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    time.textContent = moment.toLocaleString([], { year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
  }
}

// Change only what differs, so that focus, a selection and a scrolled code block survive an update.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.cloneNode().isEqualNode(fresh.cloneNode())) return old.replaceWith(fresh);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((node, at) => (olds[at] ? patch(olds[at], node) : old.append(node)));
  olds.slice(freshes.length).forEach((node) => node.remove());
}

// The buttons that act at once, each with its place.
function buttons() {
  const found = [...document.querySelectorAll("[data-live] button[data-key]")];
  return found.map((button) => ({ key: button.dataset.key, box: button.getBoundingClientRect() }));
}

function overlap(one, other) {
  return one.left <= other.right && other.left <= one.right && one.top <= other.bottom && other.top <= one.bottom;
}

function isAiming() {
  return pointer !== null && buttons().some(({ box }) => overlap(box, pointer));
}

function noteDisplaced(before) {
  const usurpers = buttons().filter((now) => before.some((was) => was.key !== now.key && overlap(was.box, now.box)));
  displaced = { until: Date.now() + REACTION_MS, keys: new Set(usurpers.map(({ key }) => key)) };
}

async function refresh(version) {
  const response = await fetch(document.body.dataset.here);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const waits = isAiming();
  const paused = document.getElementById("paused");
  paused.hidden = !waits || version === document.body.dataset.version;
  // The banner would move the button, so trouble is told in this notice, which floats.
  paused.querySelector("b").textContent = [...page.querySelectorAll("#trouble b")].map((b) => b.textContent).join(" ");
  if (waits) return;
  document.body.dataset.version = version;
  refreshed = Date.now();
  if (!response.ok) return;
  const before = buttons();
  showLocalTimes(page);
  const focused = document.activeElement;
  const key = focused.dataset.key;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) patch(region, fresh);
  }
  noteDisplaced(before);
  if (key && !focused.isConnected) {
    document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  }
  document.title = page.title;
}

async function poll() {
  if (!document.hidden) {
    let running = false;
    try {
      const response = await fetch(`${document.body.dataset.root}/pulse`);
      const version = await response.text();
      const stale = version !== document.body.dataset.version || Date.now() - refreshed > AGES_MS;
      running = response.ok;
      if (running && stale) await refresh(version);
    } catch {
      running = false;
    }
    document.getElementById("stopped").hidden = running;
  }
  setTimeout(poll, POLL_MS);
}

function step(direction) {
  const stops = [...document.querySelectorAll("main [data-stop]")];
  const at = stops.findIndex((stop) => stop.contains(document.activeElement));
  stops[Math.max(0, at + direction)]?.focus();
}

document.addEventListener("keydown", (event) => {
  const field = event.target.closest("input, textarea, select");
  if (field) {
    if (event.key === "Escape") field.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  else if (target?.matches("a")) target.click();
  else if (target) target.focus();
  else return;
  event.preventDefault();
});

document.addEventListener("pointermove", ({ pointerType, clientX, clientY }) => {
  pointer = pointerType === "touch" ? null : new DOMRect(clientX, clientY);
});
document.documentElement.addEventListener("pointerleave", () => (pointer = null));

document.addEventListener("click", (event) => {
  const key = event.target.closest("button")?.dataset.key;
  if (event.detail && displaced.keys.has(key) && Date.now() < displaced.until) event.preventDefault();
});

// A notice is shown once, beside what it is about.
function showNotice(notice) {
  const close = notice.querySelector(".close");
  close.hidden = false;
  close.addEventListener("click", () => notice.remove());
  const address = new URL(location);
  if (!address.searchParams.has("notice")) return;
  address.searchParams.delete("notice");
  history.replaceState(null, "", address);
  const at = address.searchParams.get("at");
  (at ? document.getElementById(`m-${at}`) : document.querySelector("#letters:has(+ form) article:last-of-type"))?.scrollIntoView();
}

document.addEventListener("DOMContentLoaded", () => {
  showLocalTimes(document);
  document.querySelectorAll("#notice").forEach(showNotice);
  setTimeout(poll, POLL_MS);
});
