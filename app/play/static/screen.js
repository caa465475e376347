// What the screens share.

import { card, h } from "./dom.js";
import { GAMES } from "./games.js";
import { redraw, show } from "./show.js";

const SMALL_SCREEN = matchMedia("(max-width: 860px), (max-height: 500px)"); // as in game.css

export class Screen {
  hasLeft = false;
  isShown = false;
  timer = null;

  leave() {
    this.hasLeft = true;
    clearTimeout(this.timer);
  }

  /** Whether the key did anything. */
  press() {
    return false;
  }

  /** A reply that comes after the user has gone elsewhere draws nothing. */
  draw() {
    if (this.hasLeft) return;
    (this.isShown ? redraw : show)(this.content());
    this.isShown = true;
  }
}

/** A screen around one game's board. The game's own class draws it, and reads these fields. */
export class GameScreen extends Screen {
  board = null;
  names = [];
  person = null; // the seat of the person at the page, if any
  viewer = null; // the seat whose view is shown, if any
  mayMove = false;
  showsOdds = false;
  hint = null;
  drawer = null; // "rules", or "moves" for the panels that a small screen otherwise leaves out

  startGame(name) {
    this.game = new GAMES[name](this);
    if (!localStorage.getItem(`visited/${name}`)) this.drawer = "rules";
    localStorage.setItem(`visited/${name}`, "yes");
  }

  draw() {
    super.draw();
    if (!this.hasLeft) document.querySelector(".in-view")?.scrollIntoView({ block: "nearest" });
  }

  drawNewBoard() {
    if (this.hasLeft) return;
    this.game.update();
    this.draw();
    const words = [...document.querySelectorAll(".status, .detail")].map((line) => line.textContent);
    document.getElementById("announcer").textContent = words.join(". ");
  }

  toggleOdds() {
    this.showsOdds = !this.showsOdds;
    this.draw();
    document.querySelector(".panels").scrollTo(0, 0);
  }

  toggleDrawer(name) {
    this.drawer = this.drawer === name ? null : name;
    this.draw();
    document.querySelector(this.drawer === "rules" ? ".rules" : ".panels").scrollIntoView({ block: "nearest" });
  }

  /** On a small screen the rules take room from the board, so playing closes them. */
  closeRulesOnPlay(event) {
    const isPlay = event.composedPath().some((node) => node.matches?.(".felt, .dock"));
    if (isPlay && SMALL_SCREEN.matches && this.drawer === "rules") this.toggleDrawer("rules");
  }

  heading(links) {
    const opener = (name, ...label) => {
      const props = { id: `show-${name}`, "aria-expanded": `${this.drawer === name}` };
      return h("button", { ...props, onclick: () => this.toggleDrawer(name) }, label);
    };
    const rules = opener("rules", h("span.on-large", {}, "How to play"), h("span.on-small", {}, "Rules"));
    const title = h("h1", {}, this.game.constructor.title, " ", h("small", {}, this.game.variant()));
    return h("div.heading", {}, title, h("nav", {}, rules, this.game.log && opener("moves", "Moves"), links));
  }

  layout({ links, controls, extra, panel }) {
    const [status, detail] = this.game.status();
    const words = h("div.words", {}, h("h2.status", {}, status), h("p.detail", {}, detail));
    const close = h("button.button", { id: "close-rules", onclick: () => this.toggleDrawer("rules") }, "Got it");
    const rules = this.drawer === "rules" && card("rules", "How to play", this.game.help(), close);
    const is = { [`shows-${this.drawer}`]: this.drawer, "my-move": this.mayMove, "with-hint": this.hint };
    return [
      h(
        `div.game.${this.game.name}`,
        { is, onclick: (event) => this.closeRulesOnPlay(event) },
        this.heading(links),
        this.game.felt(),
        h("section.card.dock", {}, words, controls, extra),
        h("div.panels", {}, panel, this.game.panels(), rules, this.game.log?.()),
      ),
    ];
  }
}
