// Shows the screen that the address names. All that a reload needs is in the address.

import { request } from "./api.js";
import { h, say } from "./dom.js";
import { LiveGame } from "./live-game.js";
import { Lobby } from "./lobby.js";
import { RecordList } from "./record-list.js";
import { Replay } from "./replay.js";
import { show } from "./show.js";

let offer;
let screen;
let visits = 0; // a reply to an earlier visit must not replace the screen of a later one

function screenFor(name, params) {
  if (name === "game") return new LiveGame(params.get("key"));
  if (offer.records && name === "record") return new Replay(params);
  if (offer.records && name !== "new") return new RecordList(offer.records, params);
  return new Lobby(offer);
}

async function route() {
  const [name, query] = location.hash.slice(1).split("?");
  screen?.leave();
  say("");
  const visit = ++visits;
  try {
    offer ??= await request("offer");
    if (visit !== visits) return;
    document.getElementById("records-link").hidden = !offer.records;
    screen = screenFor(name, new URLSearchParams(query));
    scrollTo(0, 0);
    await screen.open();
  } catch (error) {
    if (visit !== visits) return;
    const home = h("a.button.primary", { href: "#" }, "Back to the start");
    show([h("section.card.dead-end", {}, h("h1", {}, "That cannot be shown"), h("p", {}, error.message), home)]);
  }
}

addEventListener("hashchange", route);

addEventListener("resize", () => screen?.isShown && screen.draw());

// A clicked button takes no focus, so that Enter still confirms the row. Tab reaches every button.
addEventListener("mousedown", (event) => {
  document.body.classList.remove("by-keyboard");
  if (!event.target.closest("button")) return;
  event.preventDefault();
  document.activeElement.blur();
});

/** Whether the element in focus needs this key. A menu keeps ↑ and ↓, and leaves stepping to the screen. */
function isTaken({ target, key }) {
  if (target.closest("select")) return !["ArrowLeft", "ArrowRight", "Home", "End"].includes(key);
  if (target.matches(".log ol")) return ["ArrowUp", "ArrowDown"].includes(key);
  return target.closest("input[type=number]") || (target.closest("button, a") && ["Enter", " "].includes(key));
}

addEventListener("keydown", (event) => {
  document.body.classList.add("by-keyboard");
  if (isTaken(event) || event.ctrlKey || event.metaKey || event.altKey) return;
  if (screen?.press(event.key, event.repeat)) event.preventDefault();
});

route();
