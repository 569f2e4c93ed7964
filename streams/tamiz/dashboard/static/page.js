// What any page may need.

import { ask, fill, say } from "./requests.js";

const PREVIEW_AFTER_MS = 400;

// The server writes times, and cuts days, in the zone that this cookie names.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const cookie = `tamiz_zone=${encodeURIComponent(zone)}`;
if (!document.cookie.split("; ").includes(cookie)) {
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  const isStale = document.querySelector("time, .chart") && document.documentElement.dataset.zone !== zone;
  if (isStale && document.cookie.includes(cookie)) location.reload();
}

for (const element of document.querySelectorAll("[data-load]")) fill(element, element.dataset.load);

for (const button of document.querySelectorAll("[data-ask]")) {
  button.addEventListener("click", (event) => confirm(button.dataset.ask) || event.preventDefault());
}

for (const form of document.querySelectorAll("[data-view]")) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
  form.elements.period.addEventListener("change", () => (form.elements.first.value = form.elements.last.value = ""));
  form.elements.community.addEventListener("change", () => form.elements.chat && (form.elements.chat.value = ""));
}

for (const form of document.querySelectorAll("[data-send]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { ok, message } = await ask(form.action, new FormData(form));
    if (ok) form.reset();
    say(message);
  });
}

for (const form of document.querySelectorAll("[data-preview]")) {
  let latest;
  const preview = () => {
    clearTimeout(latest);
    const own = (latest = setTimeout(
      () => fill(document.getElementById("preview"), form.dataset.preview, new FormData(form), () => own === latest),
      PREVIEW_AFTER_MS,
    ));
  };
  form.addEventListener("input", preview);
  preview();
}
