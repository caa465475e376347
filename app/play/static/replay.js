// Stepping through one recorded game.

import { request } from "./api.js";
import { dropdown, h, icon, toggle } from "./dom.js";
import { GameScreen } from "./screen.js";

export class Replay extends GameScreen {
  isRunning = false;

  constructor(params) {
    super();
    this.line = Number(params.get("line"));
    this.seat = params.get("seat") ?? "0";
    this.frame = Math.trunc(params.get("move")) || 0;
    this.viewer = this.seat === "all" ? null : Number(this.seat);
    this.path = `records/${this.line}`;
  }

  async open() {
    this.record = await request(`${this.path}?seat=${encodeURIComponent(this.seat)}`);
    this.names = this.record.agents;
    this.startGame(this.record.game);
    this.goTo(this.frame);
  }

  get last() {
    return this.record.boards.length - 1;
  }

  address(seat) {
    return `#record?line=${this.line}&seat=${seat}&move=${this.frame}`;
  }

  goTo(frame, isRunning = false) {
    if (this.hasLeft) return;
    this.frame = Math.min(Math.max(frame, 0), this.last);
    this.board = this.record.boards[this.frame];
    this.isRunning = isRunning && this.frame < this.last;
    history.replaceState(null, "", this.address(this.seat));
    this.drawNewBoard();
    clearTimeout(this.timer);
    if (this.isRunning) this.timer = setTimeout(() => this.goTo(this.frame + 1, true), this.game.pause());
  }

  toggleRun() {
    this.goTo(this.frame === this.last ? 0 : this.frame, !this.isRunning);
  }

  press(key) {
    if (!this.game) return false;
    const frames = { ArrowLeft: this.frame - 1, ArrowRight: this.frame + 1, Home: 0, End: this.last };
    if (key === " ") this.toggleRun();
    else if (Object.hasOwn(frames, key)) this.goTo(frames[key]);
    else return false;
    return true;
  }

  /** Links to the list that the game was opened from, and to its neighbors there. */
  links() {
    const { query = "", entries = [] } = JSON.parse(sessionStorage.getItem("listing")) ?? {};
    const lines = entries.filter((entry) => !entry.fault);
    const index = lines.findIndex((entry) => entry.line === this.line);
    const link = (entry, id, label) => {
      if (index < 0 || !entry) return null;
      const seat = this.viewer === null ? "all" : Math.max(0, entry.agents.indexOf(this.names[this.viewer]));
      return h("a", { id, href: `#record?line=${entry.line}&seat=${seat}` }, label);
    };
    const list = h("a", { id: "list", href: `#records?${query}` }, "List");
    const here = h("span", {}, `Line ${this.line.toLocaleString("en")}`);
    return h("nav", {}, here, link(lines[index - 1], "previous", "Previous"), link(lines[index + 1], "following", "Next"), list);
  }

  content() {
    const step = (name, label, frame) => {
      const props = { id: name, "aria-label": label, disabled: frame < 0 || frame > this.last || frame === this.frame };
      return h("button.button", { ...props, onclick: () => this.goTo(frame) }, icon(name));
    };
    const run = { id: "run", "aria-label": this.isRunning ? "Pause" : "Run", onclick: () => this.toggleRun() };
    const steps = [
      step("first", "Start", 0),
      step("back", "Back a move", this.frame - 1),
      h("button.button.primary", run, icon(this.isRunning ? "pause" : "play")),
      step("forward", "Forward a move", this.frame + 1),
      step("last", "End", this.last),
    ];
    const onchange = (event) => this.goTo(Number(event.target.value));
    const slider = h("input", { id: "move", type: "range", max: this.last, value: this.frame, "aria-label": "Move", onchange });
    const isDavinci = this.record.game === "davinci";
    const seats = this.names.map((name, seat) => [`${seat}`, isDavinci ? `Seat ${seat}: ${name}` : "The player's"]);
    const views = [...seats, ["all", isDavinci ? "All tiles" : "With the secret"]];
    const gif = { id: "gif", href: `/api/${this.path}/gif?seat=${this.seat}`, download: true };
    return this.layout(
      this.links(),
      this.game.controls(),
      h("div.progress", {}, slider, h("span", {}, `${this.frame} / ${this.last}`)),
      h("div.buttons.steps", {}, steps),
      h(
        "div.buttons.view",
        {},
        dropdown("view", "View", views, this.seat, (seat) => location.replace(this.address(seat))),
        !isDavinci && toggle("odds", "Odds", this.showsOdds, () => this.toggleOdds()),
        h("a.button", gif, icon("save"), "GIF"),
      ),
    );
  }
}
