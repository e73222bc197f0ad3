// Conveniences. Every page works without them.
"use strict";

(() => {
  const POLL_MILLISECONDS = 15000;
  const fresher = document.getElementById("fresher");

  // The server cuts the calendar into periods, so it must learn the reader's zone.
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `zone=${encodeURIComponent(zone)}`;
  const isKept = () => document.cookie.split("; ").includes(cookie);
  if (!isKept()) {
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
    if (isKept() && zone !== fresher.dataset.zone && !new URLSearchParams(location.search).get("zone")) location.reload();
  }

  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.closest("input, select")) {
      event.preventDefault();
      document.getElementById("search").focus();
    }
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
