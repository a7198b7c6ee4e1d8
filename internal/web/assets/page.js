// Every page works without this. It keeps one up to date, and lints an edit as it is typed.
"use strict";

const main = document.querySelector("main");
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const parse = (html) => localize(new DOMParser().parseFromString(html, "text/html"));

function localize(page) {
  for (const time of page.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
  return page;
}

// warn shows a message over the page, with a link that loads it afresh. With no text it hides it.
function warn(text, link) {
  const alert = document.getElementById("alert");
  if (alert.dataset.text === text) return;
  alert.dataset.text = text;
  alert.replaceChildren(...(text ? [text, " "] : []));
  if (link) alert.append(Object.assign(document.createElement("a"), { href: location.pathname + location.search, textContent: link }));
}

// A button that is off keeps its focus, unlike one that is disabled.
function switchOff(root, off) {
  for (const button of root.querySelectorAll("button")) button.ariaDisabled = off ? "true" : null;
}

// A decision that has just appeared ignores clicks for a moment, as those were meant for what was there before.
async function guard(root) {
  const fresh = [...root.querySelectorAll("[data-guard]")].filter((part) => !part.guarded);
  for (const part of fresh) {
    part.guarded = true;
    switchOff(part, true);
  }
  await sleep(800);
  if (!main.outdated) fresh.forEach((part) => switchOff(part, false));
}

// patch makes an element like another. It keeps the nodes that stay, and with them
// focus, scroll, what is typed and what is unfolded.
function patch(old, fresh) {
  const own = (name) => name === "open" || name === "aria-disabled" || name === "style";
  for (const { name } of [...old.attributes]) if (!own(name) && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (!own(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.localName === "textarea" || old.id === "find") return;
  const id = (node) => node.getAttribute?.("id") ?? "";
  // An element is matched by its id, and any other node by its turn among those of its kind.
  const kind = (node) => node.nodeName + "#" + id(node);
  const spare = new Map();
  for (const node of old.childNodes) spare.get(kind(node))?.push(node) ?? spare.set(kind(node), [node]);
  const nodes = [...fresh.childNodes].map((node) => {
    const match = spare.get(kind(node))?.shift();
    if (!match) return node;
    if (match.nodeType === Node.ELEMENT_NODE) patch(match, node);
    else if (match.data !== node.data) match.data = node.data;
    return match;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // To move an element would cost it its focus, so text is what moves around the elements.
  const elements = nodes.filter((node) => node.nodeType === Node.ELEMENT_NODE);
  elements.forEach((node, i) => old.children[i] === node || old.insertBefore(node, old.children[i] ?? null));
  nodes.reduceRight((next, node) => {
    if (node.nodeType !== Node.ELEMENT_NODE && (node.parentNode !== old || node.nextSibling !== next)) old.insertBefore(node, next);
    return node;
  }, null);
}

// keepRows holds the rows of a list in their places. New ones go to the end, and one that has gone is marked.
function keepRows(page) {
  const shown = document.getElementById("runs");
  if (!shown) return;
  let fresh = page.getElementById("runs");
  if (!fresh) page.querySelector(".empty")?.replaceWith((fresh = shown.cloneNode()));
  const rows = [...shown.children].map((row) => {
    const now = page.getElementById(row.id) ?? Object.assign(row.cloneNode(true), { className: "gone" });
    row.style.height = row.getBoundingClientRect().height + "px";
    return now;
  });
  fresh?.prepend(...rows);
}

// countTicks says, beside the button, what an approval will leave out.
function countTicks() {
  const count = document.querySelectorAll("[name=except]:checked").length;
  const place = document.getElementById("ticked");
  if (place) place.textContent = count ? ` · ${count} left out, but still in these totals` : "";
}

// firstGate is the first version that this page offered to approve. It never offers another, however long the time between them.
let firstGate = "";

// outdated says why a page must not be changed under its reader, if it must not.
function outdated(page) {
  const now = page.querySelector("main").dataset.gate;
  if (firstGate && now && firstGate !== now) return ["A newer version has replaced the one that you were reading, which can no longer be approved.", "Read the new version"];
  for (const input of main.querySelectorAll("textarea")) {
    const place = input.closest("[data-guard]");
    if (input.value.trim() && place && !page.getElementById(place.id)) return ["This no longer waits for you. Copy what you wrote, if you need it.", "See what happened"];
  }
  return null;
}

async function follow() {
  for (let took = 0; Number(main.dataset.poll); ) {
    firstGate ||= main.dataset.gate;
    // A large run is slow to read, and so is read less often.
    await sleep(Math.max(Number(main.dataset.poll), 3 * took));
    if (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    const began = performance.now();
    let reply, page;
    try {
      reply = await fetch(location.pathname + location.search, { headers: { "X-Poll": "1", ...(main.dataset.tag && { "If-None-Match": main.dataset.tag }) } });
      if (reply.ok) page = parse(await reply.text());
    } catch {
      reply = null;
    }
    took = Math.min(performance.now() - began, 10000);
    if (reply?.status === 401) warn("You are signed out, so this page is no longer kept up to date.", "Sign in");
    else if (!page && reply?.status !== 304) warn("This page may be out of date: planward cannot be reached. Trying again…");
    else warn(firstGate && !(page?.querySelector("main") ?? main).dataset.gate ? "The version that you were reading is no longer waiting for approval. To see its outcome, look under “What has happened”." : "");
    if (!page?.querySelector("main[data-poll]")) continue;
    keepRows(page);
    const why = outdated(page);
    if (why) {
      main.outdated = true;
      switchOff(main, true);
      return warn(...why);
    }
    const phase = () => document.getElementById("phase")?.textContent;
    const before = phase();
    patch(main, page.querySelector("main"));
    document.title = page.title;
    if (phase() !== before) document.getElementById("news").textContent = phase();
    countTicks();
    guard(main);
  }
}

function lintAsTyped(form) {
  let timer, pending;
  const lint = async () => {
    pending = new AbortController();
    try {
      const reply = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)), signal: pending.signal });
      const page = parse(await reply.text());
      patch(document.getElementById("findings"), page.getElementById("findings") ?? unchecked());
      for (const input of form.querySelectorAll("textarea")) input.ariaInvalid = page.getElementById(input.id)?.ariaInvalid ?? null;
    } catch (error) {
      if (error.name !== "AbortError") patch(document.getElementById("findings"), unchecked());
    }
  };
  const unchecked = () => Object.assign(document.getElementById("findings").cloneNode(), { textContent: "This cannot be checked just now." });
  form.addEventListener("input", () => {
    pending?.abort();
    clearTimeout(timer);
    timer = setTimeout(lint, 250);
  });
}

// A double click sends a form once, and a button that is off does not send it. A page is not told
// when its reader stops a request, so the buttons come back by themselves.
document.addEventListener("submit", async (event) => {
  if (event.submitter?.ariaDisabled) return event.preventDefault();
  if ((event.submitter?.formMethod || event.target.method) !== "post") return;
  switchOff(event.target, true);
  await sleep(3000);
  if (!main.outdated) switchOff(event.target, false);
});
document.addEventListener("change", countTicks);
document.addEventListener("keydown", (event) => event.key === "Enter" && event.target.type === "checkbox" && event.preventDefault());
// A link to another page of a list takes the reader's ticks along, as the buttons that turn pages do.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  const form = document.getElementById("approve");
  if (!link || !form) return;
  const to = new URL(link.getAttribute("href"), location.href);
  const query = new URLSearchParams(new FormData(form));
  for (const name of ["from", "calls"]) if (to.searchParams.has(name)) query.set(name, to.searchParams.get(name));
  link.setAttribute("href", "?" + query + to.hash);
});
// So does a link to the editor.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href*='/edit']");
  const form = document.getElementById("approve");
  if (!link || !form) return;
  const to = new URL(link.href);
  to.searchParams.delete("except");
  for (const id of new FormData(form).getAll("except")) to.searchParams.append("except", id);
  link.href = to;
});
// A page that comes back from the browser's memory may have been decided since.
addEventListener("pageshow", (event) => event.persisted && (main.dataset.tag ? location.reload() : switchOff(main, false)));

localize(document);
countTicks();
guard(main);
follow();
document.querySelectorAll("#editor").forEach(lintAsTyped);
document.querySelector("[aria-invalid=true]")?.focus();
