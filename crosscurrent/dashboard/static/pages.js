// Conveniences. Every page works without them.
"use strict";

(() => {
  const POLL_MILLISECONDS = 15000;
  const fresher = document.getElementById("fresher");

  // The server cuts the calendar into periods, so it must learn the reader's zone.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `zone=${encodeURIComponent(zone)}`;
  const isKept = () => document.cookie.split("; ").includes(cookie);
  const isNew = !isKept();
  if (isNew) {
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
    if (isKept() && zone !== fresher.dataset.zone && !new URLSearchParams(location.search).get("zone")) location.reload();
  }
  // A copied address must show its reader the same days.
  const address = new URL(location);
  if (!address.searchParams.get("zone") && (zone === fresher.dataset.zone || !isNew)) {
    address.searchParams.set("zone", fresher.dataset.zone);
    history.replaceState(null, "", address);
  }
  document.querySelector("[list=zones]").addEventListener("focus", (event) => {
    event.target.select();
    document.getElementById("zones").replaceChildren(...["UTC", ...Intl.supportedValuesOf("timeZone")].map((name) => new Option(name)));
  }, { once: true });

  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, select")) {
      event.preventDefault();
      document.getElementById("search").focus();
    }
  });

  document.addEventListener("click", (event) => {
    if (!event.target.closest("#narrow")) document.getElementById("narrow")?.removeAttribute("open");
  });

  document.addEventListener("submit", (event) => {
    const question = event.target.dataset.confirm;
    if (question && !confirm(question)) event.preventDefault();
  });

  // A page that changed under its reader would lose their place, so it only offers to.
  fresher.addEventListener("click", () => location.reload());
  setInterval(async () => {
    if (document.hidden || !fresher.hidden) return;
    const reply = await fetch("/commit").catch(() => null);
    if (reply?.ok) fresher.hidden = (await reply.text()) === fresher.dataset.serial;
  }, POLL_MILLISECONDS);
})();
