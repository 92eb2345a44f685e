import { h } from "./dom.js";
import { useTypedToken } from "./token.js";

/**
 * @param {boolean} refused whether a token was just tried
 * @param {() => void} given
 */
export function signIn(refused, given) {
  const token = h("input", {
    id: "token", type: "password", autocomplete: "current-password", required: true, pattern: "\\s*[!-~]+\\s*", "aria-label": "Token",
  });
  const form = h("form", { class: "notice" },
    h("h2", {}, "This page needs a token"),
    h("p", {}, "Open the link that berth ui printed when it last started. If it was given --token-file, the token is in that file."),
    h("p", { class: "actions" }, token, h("button", { class: "primary" }, "Open")),
    refused && h("p", { class: "bad", role: "alert" }, "That token is wrong."));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    useTypedToken(token.value.trim());
    given();
  });
  requestAnimationFrame(() => token.focus());
  return form;
}
