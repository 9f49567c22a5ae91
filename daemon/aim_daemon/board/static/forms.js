// Keeping what is typed, and sending a form only when that was meant. Every form works without this script.
"use strict";

const KEEPALIVE_CHARACTERS = 60_000; // browsers allow a request that outlives its page 64 KiB

// The board keeps the draft. Until it has said so this tab does, since a reload can overtake the request.
function keepDraft(form) {
  const name = `draft ${form.elements.draft.value}`;
  const sealed = Boolean(form.elements.sealed);
  const texts = [...form.querySelectorAll("textarea, input:not([type])")];
  let saving = false;
  let changed = false;

  function post() {
    const body = new URLSearchParams([...new FormData(form)].filter(([, value]) => typeof value === "string"));
    const keepalive = String(body).length < KEEPALIVE_CHARACTERS;
    return fetch(`${document.body.dataset.root}/draft`, { method: "POST", body, keepalive });
  }

  async function save() {
    changed = true;
    try {
      if (!sealed) sessionStorage[name] = JSON.stringify(Object.fromEntries(texts.map((one) => [one.name, one.value])));
    } catch {} // storage may be full or switched off
    if (saving) return;
    saving = true;
    try {
      while (changed) {
        changed = false;
        const response = await post();
        if (!response.ok) return;
        const envelope = await response.text();
        if (form.elements.envelope) form.elements.envelope.value = envelope;
      }
      sessionStorage.removeItem(name);
    } catch {
      // The board has stopped, and the page says so.
    } finally {
      saving = false;
    }
  }

  form.addEventListener("input", save);
  form.addEventListener("submit", () => sessionStorage.removeItem(name));
  addEventListener("pagehide", () => changed && post().catch(() => {}));
  const unsaved = JSON.parse(sessionStorage[name] ?? "{}");
  for (const field of texts) field.value = unsaved[field.name] ?? field.value;
  // A reply may now answer another message than when it was saved.
  if (name in sessionStorage || (form.elements.namedItem("id") && form.elements.body.value)) save();
}

function checkFiles(field) {
  const { most, largest } = field.dataset;
  const large = [...field.files].find((file) => file.size > largest);
  const tooMany = field.files.length > most ? `A message takes at most ${most} attachments.` : "";
  field.setCustomValidity(large ? `${large.name} is over the limit of ${largest / 2 ** 20} MiB.` : tooMany);
  field.reportValidity();
}

document.addEventListener("keydown", (event) => {
  const { form } = event.target;
  if (event.key !== "Enter" || event.isComposing || !form) return;
  if (event.ctrlKey || event.metaKey) form.requestSubmit(event.target.closest("button"));
  else if (form.elements.body && event.target.matches("input:not([type])")) {
    const fields = [...form.querySelectorAll("textarea, input:not([type])")];
    fields[fields.indexOf(event.target) + 1].focus();
  } else return;
  event.preventDefault();
});

// The second half of a double click may land on the next page, and on another button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

// Made up when the passphrase is given, and sent with every act to show that this is the same browser.
function prove(form) {
  try {
    if (form.elements.passphrase) localStorage.proof = crypto.randomUUID();
    if (!form.elements.proof) form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "proof" }));
    form.elements.proof.value = localStorage.proof ?? "";
  } catch {} // with storage switched off, each act asks for the passphrase
}

document.addEventListener("submit", ({ target: form }) => {
  if (form.method !== "post") return;
  form.setAttribute("aria-busy", "true");
  prove(form);
});

// A page that the browser kept for Back may hold a form that has been sent since.
addEventListener("pageshow", (event) => event.persisted && location.replace(document.body.dataset.here));

document.addEventListener("change", ({ target }) => target.type === "file" && checkFiles(target));
document.addEventListener("DOMContentLoaded", () => document.querySelectorAll("form[data-draft]").forEach(keepDraft));
