// Shown in place of any page until the browser has given the token.
import { fill, h } from "./dom.js";
import { post } from "./http.js";
import { languageSwitch, loadWords, say } from "./words.js";

await loadWords();
const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
const fault = h("p.fault", { role: "alert" });

async function onsubmit(event) {
  event.preventDefault();
  try {
    await post("/sign-in", { token: token.value });
    location.reload();
  } catch (error) {
    fill(fault, error.status === 401 ? say("web.wrong_token") : error.message);
  }
}

document.body.append(
  h(
    "form.card.sign-in",
    { onsubmit },
    h(".spread", h("p.brand", "softassay"), languageSwitch()),
    h("label.field", h("span", say("web.token")), token, h("small", say("web.token_hint"))),
    fault,
    h("button.primary", say("web.sign_in")),
  ),
);
token.focus();
