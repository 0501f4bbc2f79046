// Small tools for the page: elements, notices, keys and requests.

export const $ = (id) => document.getElementById(id);
export const { folder, token } = $("bar").dataset;

// Children that are strings become text. Only HTML that the server escaped is given as innerHTML.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const number = (points) => (points === null ? "" : String(+points.toFixed(2)));
export const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// Null for an empty field, and NaN for one that holds no number. A decimal comma will do.
export function parsePoints(text) {
  const plain = text.trim().replace(",", ".").replace("−", "-");
  if (!plain) return null;
  return /^[-+]?(\d+\.?\d*|\.\d+)$/.test(plain) ? +Number(plain).toFixed(2) : NaN;
}

const noticeOf = (text) => [...$("notices").children].find((each) => each.firstChild.data === text);
export const withdraw = (text) => noticeOf(text)?.remove();

// A notice stays until it is closed or withdrawn.
export function notice(text) {
  if (noticeOf(text)) return;
  const close = element("button", { onclick: () => close.parentNode.remove() }, "Close");
  $("notices").append(element("div", { className: "alert" }, text, close));
}

export function useTemplate(name) {
  document.querySelector("main").replaceChildren($(name).content.cloneNode(true));
}

// Each key is [its name, what it does, the action]. The list doubles as buttons for a mouse.
export function listKeys(keys) {
  const button = ([key, label, onclick]) =>
    element("button", { onclick, tabIndex: -1 }, element("kbd", {}, key), ` ${label}`);
  $("keys").replaceChildren(...keys.map(button));
  return Object.fromEntries(keys.map(([key, , action]) => [key, action]));
}

export async function request(path, body, seconds = 120) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "X-Token": token },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(seconds * 1000),
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

// What a tab remembers across a reload.
export function recall(name, otherwise) {
  return JSON.parse(sessionStorage.getItem(`${folder} ${name}`)) ?? otherwise;
}

export function remember(name, value) {
  try {
    sessionStorage.setItem(`${folder} ${name}`, JSON.stringify(value));
  } catch {
    // The storage is full. No mark depends on it.
  }
}
