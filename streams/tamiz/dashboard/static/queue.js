// Deciding, by button, by key and in bulk.

import { ask, fill, say } from "./requests.js";
import { inView, list, refresh, rows } from "./rows.js";

const bulk = document.getElementById("bulk");
const pickAll = document.getElementById("pick-all");
const lastDecided = [];
let inDialog = [];

const current = () => list.querySelector(".current");
const picked = () => rows().filter((row) => row.querySelector(".pick").checked);
const isOpen = (row) => row.dataset.state === "open" && !row.ariaBusy;
// As it is at this moment, which is what the person is deciding on.
const seen = (row) => ({ row, token: `${row.dataset.id}:${row.dataset.version}` });

async function decide(action, cases, more = []) {
  const fields = [["csrf", bulk.elements.csrf.value], ["action", action], ...cases.map(({ token }) => ["case", token]), ...more];
  for (const { row } of cases) row.ariaBusy = true;
  const answer = await ask("/decisions", fields);
  const done = cases.map(({ row }) => row).filter((row) => answer.done?.includes(Number(row.dataset.id)));
  for (const row of done) row.querySelector(".pick").checked = false;
  await refresh();
  for (const { row } of cases) row.ariaBusy = null;
  if (done.length && !["undo", "note"].includes(action)) lastDecided.push(done.map(seen));
  if (answer.message) say(answer.message);
  for (const row of rows()) if (answer.outdated?.[0] === Number(row.dataset.id)) row.focus();
  return answer;
}

// A decided row is changed only by undoing it, so that nobody overrules a colleague by a slip.
function act(action, chosen) {
  const fitting = chosen.filter((row) => !row.ariaBusy && isOpen(row) !== (action === "undo"));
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

// The selection, or else the row in hand if it is decided, or else one's own last decision.
function undoByKey() {
  if (picked().length) return act("undo", picked());
  if (current() && !isOpen(current())) return act("undo", [current()]);
  while (lastDecided.length) {
    const cases = lastDecided.pop().filter(({ row }) => row.isConnected && !isOpen(row));
    if (!cases.length) continue;
    goTo(cases[0].row);
    return decide("undo", cases);
  }
}

function goTo(row) {
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

function move(step) {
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
