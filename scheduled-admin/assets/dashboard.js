// Keeps a page up to date, previews schedules and sends the controls without leaving the page.
// The server renders all markup, and every form works without this.

const main = document.getElementById("main");
const live = find("#live", HTMLInputElement);

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
function find(selector, type) {
  const found = document.querySelector(selector);
  return found instanceof type ? found : null;
}

/**
 * @param {string} url
 * @param {RequestInit} [options]
 */
async function load(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(15_000), ...options });
  return { response, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

/** @param {Node | null} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/**
 * Updates `old` to match `fresh`, reusing its nodes where it can, so that focus, hover and scrolling survive.
 * @param {Node} old
 * @param {Node} fresh
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  morphChildren(old, fresh);
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function morphChildren(old, fresh) {
  const spare = [...old.childNodes];
  const wanted = [...fresh.childNodes].map((child) => {
    const index = spare.findIndex((node) => node.nodeName === child.nodeName && idOf(node) === idOf(child));
    const [kept] = index < 0 ? [] : spare.splice(index, 1);
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  for (const node of spare) node.remove();
  wanted.forEach((node, index) => old.childNodes[index] === node || old.insertBefore(node, old.childNodes[index] ?? null));
}

/** @param {Document} page */
function show(page) {
  const focused = document.activeElement;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh) morph(region, fresh);
  }
  // Moving a row in the DOM takes the focus from it, so put the focus back.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * @param {string} id
 * @param {string} text Empty to clear it.
 */
function warn(id, text) {
  const [place, banner] = [document.getElementById(id), document.createElement("p")];
  Object.assign(banner, { className: "banner bad", textContent: text });
  if (place && place.textContent !== text) place.replaceChildren(...(text ? [banner] : []));
}

/** @param {{ response: Response, page: Document }} answer */
function reason({ response, page }) {
  if (response.status === 401) return "you are signed out; reload to sign in";
  return page.querySelector("#notice")?.textContent || `the server answered ${response.status}`;
}

/** Counts requests for the page, so that a slow answer cannot replace a newer one. */
let latest = 0;

async function refresh() {
  const source = main?.dataset.source;
  if (!source) return;
  const mine = ++latest;
  const answer = await load(source).catch(() => null);
  if (mine !== latest) return;
  if (answer?.response.ok) show(answer.page);
  const fault = !answer ? "the server does not answer" : answer.response.ok ? "" : reason(answer);
  warn("stale", fault && `This page is out of date: ${fault}.`);
}

function setUpRefresh() {
  if (!main || !live) return;
  live.parentElement?.removeAttribute("hidden");
  const tick = async () => {
    const isCopying = getSelection()?.isCollapsed === false;
    if (live.checked && !document.hidden && !isCopying) await refresh();
    setTimeout(tick, Number(main.dataset.seconds) * 1000);
  };
  setTimeout(tick, 1000);
  document.addEventListener("visibilitychange", () => document.hidden || !live.checked || refresh());

  // Drop `done` from the URL, so that a reload does not show the form's confirmation again.
  const url = new URL(location.href);
  url.searchParams.delete("done");
  history.replaceState(null, "", url);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter]
 */
function fields(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([key, value]) => [key, String(value)]));
}

function setUpControls() {
  document.addEventListener("submit", async (event) => {
    const [form, question] = [event.target, event.submitter?.dataset.confirm];
    if (question && !confirm(question)) return event.preventDefault();
    if (!(form instanceof HTMLFormElement && "inPlace" in form.dataset)) return;
    event.preventDefault();
    // The buttons are named "action", which shadows the property `form.action`.
    const request = load(form.getAttribute("action") ?? "", { method: "POST", body: fields(form, event.submitter) });
    const answer = await request.catch(() => null);
    if (!answer) return warn("notice", "The server did not answer, so the change may not have been made.");
    if (!answer.response.ok) return warn("notice", `That failed: ${reason(answer)}.`);
    latest++;
    document.getElementById("notice")?.replaceChildren(...(answer.page.getElementById("notice")?.childNodes ?? []));
    show(answer.page);
  });
}

/** @param {() => void} act */
function debounce(act) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, 150);
  };
}

function setUpSearch() {
  const [filters, search] = [find("#filters", HTMLFormElement), find("#search", HTMLInputElement)];
  if (!main || !filters || !search) return;
  const apply = () => {
    main.dataset.source = `jobs?${new URLSearchParams([...fields(filters)].filter(([, value]) => value))}`;
    history.replaceState(null, "", main.dataset.source);
    refresh();
  };
  filters.addEventListener("input", debounce(apply));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
}

function setUpPreview() {
  const [trigger, zone] = [find("#trigger", HTMLInputElement), find("#zone", HTMLInputElement)];
  const preview = document.getElementById("preview");
  if (!trigger || !zone || !preview) return;
  let asked = 0;
  const update = async () => {
    const [mine, job] = [++asked, preview.dataset.job];
    const query = new URLSearchParams({ trigger: trigger.value, zone: zone.value, ...(job && { job }) });
    const answer = await load(`preview?${query}`).catch(() => null);
    if (mine !== asked) return;
    if (answer?.response.ok) morphChildren(preview, answer.page.body);
    else warn("preview", `No preview: ${answer ? reason(answer) : "the server does not answer"}.`);
  };
  for (const field of [trigger, zone]) field.addEventListener("input", debounce(update));
  // The next runs change as time passes, so also refresh while nobody types.
  setInterval(() => live?.checked && !document.hidden && update(), 5000);
}

function setUpZonePicker() {
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const choice = find("#viewer-zone", HTMLSelectElement);
  /** @param {string} zone */
  const remember = (zone) => {
    document.cookie = `scheduled_zone=${zone}; max-age=31536000; samesite=lax`;
    refresh();
  };
  const isNew = !document.cookie.includes("scheduled_zone=");
  if (isNew) remember(own);
  if (!choice) return;
  const chosen = isNew ? own : choice.value;
  const zones = [...new Set([own, "UTC", chosen, ...Intl.supportedValuesOf("timeZone")])];
  choice.replaceChildren(...zones.map((zone) => new Option(zone, zone, false, zone === chosen)));
  choice.addEventListener("change", () => remember(choice.value));
  document.getElementById("zones")?.replaceChildren(...zones.map((zone) => new Option(zone)));
}

setUpZonePicker();
setUpRefresh();
setUpControls();
setUpSearch();
setUpPreview();
