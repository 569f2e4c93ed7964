// Deciding, by button, by key and in bulk.

import { ask, fill, say } from "./requests.js";
import { inView, list, refresh, rows } from "./rows.js";

const bulk = document.getElementById("bulk");
const pickAll = document.getElementById("pick-all");
const lastDecided = []; // For each decision, a promise of the cases that it changed.
let inDialog = [];
let hasMoved = false; // since the last decision

const current = () => list.querySelector(".current");
const picked = () => rows().filter((row) => row.querySelector(".pick").checked);
const isOpen = (row) => row.dataset.state === "open" && !row.ariaBusy;
// As it is at this moment, which is what the person is deciding on.
const seen = (row) => ({ row, token: `${row.dataset.id}:${row.dataset.version}` });

function decide(action, cases, more = []) {
  hasMoved = false;
  const answered = send(action, cases, more);
  if (!["undo", "note"].includes(action)) lastDecided.push(answered.then(({ changed }) => changed));
  return answered;
}

async function send(action, cases, more) {
  const fields = [["csrf", bulk.elements.csrf.value], ["action", action], ...cases.map(({ token }) => ["case", token]), ...more];
  for (const { row } of cases) row.ariaBusy = true;
  const answer = await ask("/decisions", fields);
  const done = cases.map(({ row }) => row).filter((row) => answer.done?.includes(Number(row.dataset.id)));
  for (const row of done) row.querySelector(".pick").checked = false;
  await refresh();
  for (const { row } of cases) row.ariaBusy = null;
  if (answer.message) say(answer.message);
  for (const row of rows()) if (answer.outdated?.[0] === Number(row.dataset.id)) row.focus();
  return { ...answer, changed: done.map(seen) };
}

// A decided row is changed only by undoing it, so that nobody overrules a colleague by a slip.
function act(action, chosen) {
  const fitting = chosen.filter((row) => !row.ariaBusy && isOpen(row) !== (action === "undo"));
  for (const row of chosen) row.querySelector(".pick").checked = false;
  list.dispatchEvent(new Event("change", { bubbles: true }));
  if (fitting.length) return decide(action, fitting.map(seen));
}

function decideByKey(action) {
  const row = current();
  if (picked().length) return act(action, picked());
  if (!row || !inView(row)) return move(0);
  if (!isOpen(row)) return;
  act(action, [row]);
  const later = rows().slice(rows().indexOf(row) + 1);
  goTo(later.find(isOpen) ?? rows().find(isOpen));
}

// The selection, or else a decided row that one has gone to, or else one's own last decision.
async function undoByKey() {
  if (picked().length) return act("undo", picked());
  if (hasMoved && current() && !isOpen(current())) return act("undo", [current()]);
  const changed = (await lastDecided.pop()) ?? [];
  const cases = changed.filter(({ row }) => row.isConnected && !isOpen(row));
  if (!cases.length) return;
  goTo(cases[0].row);
  return decide("undo", cases);
}

function goTo(row) {
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

function move(step) {
  hasMoved = true;
  const row = current();
  goTo(row && inView(row) ? rows()[rows().indexOf(row) + step] : (rows().find(inView) ?? rows()[0]));
}

function open(name, chosen) {
  if (name !== "keys" && !chosen.length) return;
  const dialog = document.getElementById(name);
  inDialog = chosen.map(seen);
  dialog.firstElementChild.reset();
  dialog.querySelector(".notice").hidden = true;
  for (const box of dialog.querySelectorAll("[name=label]")) {
    box.checked = chosen.every((row) => row.dataset.labels.split(" ").includes(box.value));
  }
  dialog.showModal();
}

function toggleContext(row) {
  const button = row?.querySelector("[data-context]");
  if (!button) return;
  const shown = row.querySelector(".around");
  button.ariaExpanded = !shown;
  if (shown) return shown.remove();
  const around = Object.assign(document.createElement("div"), { className: "around", textContent: "…" });
  row.querySelector(".body").append(around);
  fill(around, `/cases/${row.dataset.id}/context`);
}

const inHand = () => (picked().length ? picked() : [current()].filter(Boolean));

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  c: () => decideByKey("confirm"),
  w: () => decideByKey("wrong"),
  u: undoByKey,
  l: () => open("relabel", inHand()),
  n: () => open("note", inHand()),
  o: () => toggleContext(current()),
  x: () => current()?.querySelector(".pick").click(),
  a: () => pickAll.click(),
  "/": () => document.querySelector("[type=search]").focus(),
  "?": () => open("keys", []),
};

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox])");
  const command = KEYS[event.key.toLowerCase()];
  if (!command || isTyping || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (!event.repeat || "jk".includes(event.key)) command(); // A key held down decides once.
});

list.addEventListener("focusin", ({ target }) => {
  current()?.classList.remove("current");
  target.closest(".case").classList.add("current");
});

document.addEventListener("click", ({ target }) => {
  const row = target.closest(".case");
  if (row && !target.closest("button, input")) hasMoved = true;
  if (target.dataset.open) open(target.dataset.open, row ? [row] : picked());
  if ("context" in target.dataset) toggleContext(row);
  if ("close" in target.dataset) target.closest("dialog").close();
});

document.addEventListener("change", ({ target }) => {
  if (target === pickAll) for (const row of rows()) row.querySelector(".pick").checked = pickAll.checked;
  const count = picked().length;
  bulk.hidden = !count;
  bulk.querySelector("span").textContent = count;
  pickAll.checked = count > 0 && count === rows().length;
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("action") !== "/decisions") return;
  event.preventDefault();
  const [action, row, dialog] = [event.submitter.value, form.closest(".case"), form.closest("dialog")];
  if (!dialog) return act(action, row ? [row] : picked());
  event.submitter.disabled = true;
  const { done, message } = await decide(action, inDialog, [...new FormData(form)]);
  event.submitter.disabled = false;
  if (done) dialog.close();
  else Object.assign(dialog.querySelector(".notice"), { textContent: message, hidden: false });
});
