// Asking the server, and telling the person when that fails.

const toast = document.getElementById("toast");
const TOAST_MS = 7000;
let toastTimer;

export function say(message) {
  toast.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), TOAST_MS);
}

// Gives { ok, status, message }, and the answer's other fields or its element. It never throws.
export async function ask(url, fields) {
  const options = { headers: { accept: "application/json" } };
  if (fields) Object.assign(options, { method: "POST", body: new URLSearchParams(fields) });
  try {
    const answer = await fetch(url, options);
    const { ok, status } = answer;
    if (status === 401) location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
    if (answer.headers.get("content-type")?.includes("json")) return { ok, status, ...(await answer.json()) };
    if (ok) {
      const template = document.createElement("template");
      template.innerHTML = await answer.text(); // The server has escaped it.
      return { ok, status, content: template.content };
    }
  } catch {
    // as below
  }
  return { ok: false, message: toast.dataset.offline };
}

export async function fill(element, url, fields, isStillWanted = () => true) {
  const { content, message } = await ask(url, fields);
  if (isStillWanted()) element.replaceChildren(content ?? message);
}
