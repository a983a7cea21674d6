// Keeps a page with data-live up to date, and says so when it cannot.
const EVERY_MS = 2000;
const content = document.querySelector("[data-live]");

async function refresh() {
  const answer = await fetch(location.href, { signal: AbortSignal.timeout(10000) });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const fresh = page.querySelector("main");
  // Not under a finger or a selection, which would lose the tap or the text.
  if (content.matches(":active") || !getSelection().isCollapsed) return;
  const focused = document.activeElement.id;
  content.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

async function keepLive() {
  if (!document.hidden) {
    const stale = document.getElementById("stale");
    stale.hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepLive, EVERY_MS);
}

if (content) setTimeout(keepLive, EVERY_MS);
