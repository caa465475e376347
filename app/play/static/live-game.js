// A game in progress: the person's moves, the agents' moves, and watching.

import { request } from "./api.js";
import { h, icon, once, percent, say, toggle } from "./dom.js";
import { startGame } from "./lobby.js";
import { GameScreen } from "./screen.js";

export class LiveGame extends GameScreen {
  isSending = false;
  isRunning = false; // whether the agents move by themselves

  constructor(key) {
    super();
    this.path = `tables/${encodeURIComponent(key)}`;
  }

  async open() {
    const state = await request(this.path);
    const { seats, viewer } = state.setup;
    this.viewer = viewer;
    this.person = seats.includes(null) ? seats.indexOf(null) : null;
    this.names = seats.map((name) => name ?? "You");
    this.isRunning = this.person !== null;
    this.startGame(state.game);
    this.take(state);
  }

  take(state) {
    Object.assign(this, { state, board: state.board, hint: null, mayMove: state.waits_for === "person" });
    this.drawNewBoard();
    this.schedule();
  }

  schedule() {
    clearTimeout(this.timer);
    if (this.isRunning && !this.hasLeft && this.state.waits_for === "agent") {
      this.timer = setTimeout(() => this.send(null), this.game.pause());
    }
  }

  /** Plays the person's move, or with null lets an agent move. The step makes a repeat or a late move harmless. */
  async send(move) {
    if (this.isSending) return;
    this.isSending = true;
    try {
      const state = await request(`${this.path}/moves`, { step: this.state.step, move }).catch((error) => {
        if (error.status !== 409) throw error;
        if (move) say(error.message);
        return request(this.path);
      });
      this.take(state);
    } catch (error) {
      if (!move) this.isRunning = false;
      if (!this.hasLeft) say(error.message);
      this.draw();
    } finally {
      this.isSending = false;
    }
  }

  run(isRunning) {
    this.isRunning = isRunning;
    this.draw();
    this.schedule();
  }

  async askForHint() {
    const { state } = this;
    const hint = await request(`${this.path}/hint`).catch((error) => say(error.message));
    if (!hint || state !== this.state) return;
    this.hint = hint;
    this.game.showHint();
    this.draw();
  }

  press(key) {
    if (!this.game) return false;
    const waitsFor = this.state.waits_for;
    if (key.toLowerCase() === "o") this.toggleOdds();
    else if (key.toLowerCase() === "h" && this.mayMove) this.askForHint();
    else if (this.mayMove) return this.game.press(key);
    else if (key === "ArrowRight" && waitsFor) this.send(null);
    else if (key === " " && waitsFor) this.run(!this.isRunning);
    else return false;
    return true;
  }

  content() {
    return this.layout(null, this.game.controls(), this.hintLine(), this.likeliest(), h("div.buttons", {}, this.buttons()));
  }

  hintLine() {
    if (!this.hint) return null;
    const use = h("button.button", { id: "use-hint", onclick: once(() => this.game.useHint()) }, "Use");
    return h("div.hint", {}, h("span", {}, `${this.hint.agent} would play`), this.game.moveLabel(this.hint.move), use);
  }

  likeliest() {
    const bar = ({ move, probability }) =>
      h("li", { "--share": probability }, this.game.moveLabel(move), h("b", {}, `${percent(probability)}%`));
    const moves = this.board.likeliest;
    return moves && h("div.likeliest", {}, h("h3", {}, "The network's next move"), h("ol", {}, moves.map(bar)));
  }

  buttons() {
    const button = (id, label, act) => h("button.button.primary", { id, onclick: once(act) }, label);
    const waitsFor = this.state.waits_for;
    if (!waitsFor) {
      const save = h("a.button", { id: "save", href: `/api/${this.path}/record`, download: true }, icon("save"), "Save record");
      return [save, button("again", this.person === null ? "Watch another" : "Play again", () => startGame(this.state.setup))];
    }
    if (waitsFor === "next_game") return button("next-game", "Next game", () => this.send(null));
    const odds = toggle("odds", "Odds", this.showsOdds, () => this.toggleOdds());
    if (this.person !== null && (this.isRunning || this.mayMove)) {
      const hint = h("button.button", { id: "hint", disabled: !this.mayMove, onclick: () => this.askForHint() }, "Hint");
      return [odds, hint, this.game.mainButton()];
    }
    const [symbol, label] = this.isRunning ? ["pause", "Pause"] : ["play", "Run"];
    const run = h("button.button", { id: "run", onclick: () => this.run(!this.isRunning) }, icon(symbol), label);
    return [odds, run, button("next", "Next move", () => this.send(null))];
  }
}
