// Keeping the list up to date, without moving the row that is being read.

import { ask } from "./requests.js";

const MOST_ROWS = 200;
const REST_MS = 700;

export const list = document.getElementById("cases");
export const rows = () => [...list.children];

const news = document.getElementById("news");
const unseen = new Set();
let isOverfull = false;
let queued = Promise.resolve();

// One at a time and in order, so that an older answer never lands on a newer one.
export function refresh() {
  return (queued = queued.then(async () => {
    const query = new URLSearchParams(location.search);
    for (const row of rows()) query.append("shown", row.dataset.id);
    const { content } = await ask(`/rows?${query}`);
    if (content) merge(content.getElementById("cases"));
    return Boolean(content);
  }));
}

export function inView(row) {
  const { top, bottom } = row.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

function merge(fresh) {
  const arrived = [...fresh.children];
  const isKept = (row) => arrived.some(({ id }) => id === row.id);
  const visible = rows().filter((row) => isKept(row) && inView(row));
  const read = visible.find((row) => row.matches(".current")) ?? visible.find((row) => row.matches(":hover")) ?? visible[0];
  const topOf = (row) => row.querySelector(".body").getBoundingClientRect().top;
  const before = read && topOf(read);

  for (const row of rows()) if (!isKept(row)) row.remove();
  makeRoom(arrived);
  isOverfull = false;
  let next = null;
  for (const row of arrived.reverse()) {
    const old = document.getElementById(row.id);
    const isOnPage = "onPage" in row.dataset;
    if (old && old.dataset.stamp !== row.dataset.stamp) renew(old, row);
    if (!old && isOnPage) {
      if (list.children.length < MOST_ROWS) insert(row, next);
      else isOverfull = true;
    }
    if (isOnPage && (old ?? row).isConnected) next = old ?? row;
  }
  for (const row of rows()) {
    const { incident } = row.dataset;
    row.classList.toggle("joined", Boolean(incident) && incident === row.previousElementSibling?.dataset.incident);
  }
  document.getElementById("total").textContent = fresh.dataset.total;
  // From the end of what is in the view now, so that the next page can repeat a row but not skip one.
  const following = isOverfull ? location.pathname + location.search : fresh.dataset.next;
  Object.assign(document.getElementById("next"), { hidden: !following, href: following || "/" });
  if (read) scrollBy(0, topOf(read) - before);
  showNews();
  list.dispatchEvent(new Event("change", { bubbles: true }));
}

// By dropping decided rows that are neither on the view's page nor on the screen.
function makeRoom(arrived) {
  const wanted = arrived.filter(({ id }) => !document.getElementById(id)).length;
  const done = arrived.filter(({ dataset }) => !("onPage" in dataset) && dataset.state !== "open");
  const spare = done.map(({ id }) => document.getElementById(id)).filter((row) => row && !inView(row));
  for (const row of spare.slice(0, Math.max(list.children.length + wanted - MOST_ROWS, 0))) row.remove();
}

function insert(row, next) {
  const story = rows().filter(({ dataset }) => dataset.incident && dataset.incident === row.dataset.incident);
  const joinsItsStory = story.length && !story.includes(next) && !new URLSearchParams(location.search).has("sort");
  if (joinsItsStory) story.at(-1).after(row);
  else list.insertBefore(row, next);
  row.classList.add("fresh");
  unseen.add(row);
}

// The element stays, and with it the focus, the selection and an open context.
function renew(old, row) {
  const hadFocus = old.contains(document.activeElement);
  const [pick, context] = [old.querySelector(".pick"), old.querySelector(".around")];
  Object.assign(old.dataset, row.dataset);
  old.classList.toggle("urgent", row.matches(".urgent"));
  old.classList.remove("fresh");
  old.replaceChildren(...row.children);
  old.querySelector(".pick").replaceWith(pick);
  if (context) {
    old.querySelector(".body").append(context);
    old.querySelector("[data-context]").ariaExpanded = true;
  }
  if (hadFocus) old.focus({ preventScroll: true });
}

function showNews() {
  for (const row of unseen) {
    const { top } = row.getBoundingClientRect();
    if (!row.isConnected || (top >= 0 && top < innerHeight - 100)) unseen.delete(row);
  }
  news.hidden = !unseen.size && !isOverfull;
  news.firstElementChild.textContent = `${unseen.size || ""}${isOverfull ? "+" : ""}`;
}

addEventListener("scroll", showNews, { passive: true });
news.addEventListener("click", () => {
  if (isOverfull) return location.assign(location.pathname + location.search);
  rows().find((row) => unseen.has(row))?.focus();
});

let source;
let isWanted = false;
let isRefreshing = false;

async function keepUp() {
  isWanted = true;
  if (isRefreshing) return;
  isRefreshing = true;
  while (isWanted) {
    isWanted = false;
    if (!(await refresh())) isWanted = true;
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
  }
  isRefreshing = false;
}

// A hidden tab lets go, as a browser has only six connections to a host.
function listen() {
  source?.close();
  if (document.hidden) return;
  const offline = document.getElementById("offline");
  source = new EventSource("/live");
  source.onmessage = () => {
    offline.hidden = true;
    keepUp();
  };
  source.onerror = () => {
    offline.hidden = false;
    if (source.readyState !== EventSource.CLOSED) return;
    keepUp(); // which finds out whether the session has ended
    setTimeout(listen, 3000);
  };
}

document.addEventListener("visibilitychange", listen);
listen();
