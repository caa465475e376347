// What the screens share.

import { CodeBreaker } from "./codebreaker.js";
import { Davinci } from "./davinci.js";
import { h, show } from "./dom.js";

export class Screen {
  hasLeft = false;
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
    if (!this.hasLeft) show(...this.content());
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
  isFresh = false; // whether the board has just changed, and so animates

  startGame(name) {
    this.game = name === "davinci" ? new Davinci(this) : new CodeBreaker(this);
  }

  drawNewBoard() {
    if (this.hasLeft) return;
    this.game.update();
    this.isFresh = true;
    this.draw();
    this.isFresh = false;
    document.getElementById("announcer").textContent = this.game.status().join(". ");
    this.bringIntoView(".in-view");
  }

  bringIntoView(selector) {
    const dock = document.querySelector(".dock");
    const covered = getComputedStyle(dock).position === "sticky" ? dock.offsetHeight : 0;
    const target = document.querySelector(selector);
    target?.style.setProperty("scroll-margin", `12px 0 ${covered + 12}px`);
    target?.scrollIntoView({ block: "nearest" });
  }

  toggleOdds() {
    this.showsOdds = !this.showsOdds;
    this.draw();
    if (this.showsOdds) this.bringIntoView(".odds");
  }

  layout(heading, ...controls) {
    const [status, detail] = this.game.status();
    const dock = h("section.card.dock", {}, h("h2.status", {}, status), h("p.detail", {}, detail), controls);
    const side = h("div.side", {}, dock, this.game.panels());
    return [
      h("div.heading", {}, h("h1", {}, this.game.title, " ", h("small", {}, this.game.variant())), heading),
      h(`div.game.${this.game.name}`, { is: { fresh: this.isFresh } }, this.game.felt(), side),
    ];
  }
}
