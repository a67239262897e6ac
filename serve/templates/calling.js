"use strict";
// Users' text only ever reaches the page through textContent.
const $ = (selector, within = document) => within.querySelector(selector);
const made = (tag, textContent = "", more = {}) => Object.assign(document.createElement(tag), { textContent, ...more });
const percent = (share) => (share === null ? "–" : `${Math.round(100 * share)}%`);

async function call(path, method = "GET", body = undefined) {
  const headers = { Authorization: `Bearer ${sessionStorage.key}` };
  if (typeof body === "string") headers["Content-Type"] = "application/json";
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("The service cannot be reached.");
  });
  if (response.ok) return response;
  const message = await response.json().then((it) => it.error.message, () => `the service answered ${response.status}.`);
  throw new Error(message[0].toUpperCase() + message.slice(1));
}

async function telling(section, action) {
  $("[role=alert]", section).textContent = "";
  await action().catch((error) => ($("[role=alert]", section).textContent = error.message));
}

// In a sandbox, where it cannot reach the key.
async function view(title, path) {
  // With no base of its own, a link within it would lead to this page.
  const srcdoc = (await (await call(path)).text()).replace("<head>", '<head><base href="about:srcdoc">');
  const viewer = $("#viewer");
  viewer.replaceChildren(made("h2", title), made("iframe", "", { sandbox: "allow-scripts", title, srcdoc }));
  viewer.dataset.path = path;
  viewer.hidden = false;
  viewer.scrollIntoView();
}

async function enter() {
  // A link's fragment is never sent to a server. It is taken out of the address bar too.
  const linked = new URLSearchParams(location.hash.slice(1)).get("key");
  if (linked) sessionStorage.key = linked;
  history.replaceState(null, "", location.pathname);
  $("#entry").hidden = false;
  if (!sessionStorage.key) return;
  await telling($("#entry"), async () => {
    await showJobs();
    $("#entry").hidden = true;
    $("main").hidden = $("#docs").hidden = false;
  });
}

$("#entry").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.key = $("#entry input").value.trim();
  enter();
};
onhashchange = enter;
$("#docs").onclick = () => telling($("#bank"), () => view("API reference", "docs"));
