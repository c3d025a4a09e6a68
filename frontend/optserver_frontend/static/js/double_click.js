// The browser's part in making a form act once; web/send_once.py is the server's. It is a classic script, so that it
// runs before the first paint.
//
// An action often puts another button under the pointer: Resume in place of Pause, or the next row's Revoke. So after a
// send, buttons ignore the pointer for as long as a double click may take, also on the page that loads next.
{
  const DOUBLE_CLICK_MS = 500;
  const makeVisit = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
  let visit = makeVisit();
  let timer = 0;

  const shieldButtons = () => {
    const left = Number(sessionStorage.getItem("sent-at")) + DOUBLE_CLICK_MS - Date.now();
    const isShielded = left > 0 && left <= DOUBLE_CLICK_MS;
    document.documentElement.toggleAttribute("data-just-sent", isShielded);
    clearTimeout(timer);
    if (isShielded) timer = setTimeout(shieldButtons, left);
  };

  const noteSend = () => {
    sessionStorage.setItem("sent-at", String(Date.now()));
    shieldButtons();
  };

  addEventListener("posting", noteSend); // from requests.js
  addEventListener("submit", ({ target, defaultPrevented }) => {
    if (target instanceof HTMLFormElement && target.method === "post" && !defaultPrevented) noteSend();
  });

  // Whoever comes back to a page and sends its form again means it, so each visit makes its sends differ.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) visit = makeVisit();
  });
  addEventListener("formdata", ({ target, formData }) => {
    if (target instanceof HTMLFormElement && target.method === "post") formData.set("page-visit", visit);
  });

  shieldButtons();
}
