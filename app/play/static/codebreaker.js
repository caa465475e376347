// The Code Breaker board, and the row that the person is composing. The server alone judges a row.

import { request } from "./api.js";
import { capital, card, counted, h, heatCell, icon, once, percent, range, say } from "./dom.js";

const DOUBLE_TAP_MILLISECONDS = 400;

export class CodeBreaker {
  name = "codebreaker";
  title = "Code Breaker";
  best = []; // for each row of a finished game, what the agent `best` would have played
  lastTap = {};

  constructor(screen) {
    this.screen = screen;
  }

  get board() {
    return this.screen.board;
  }

  update() {
    const saved = JSON.parse(sessionStorage.getItem("draft"));
    this.draft = saved?.of === this.draftName ? saved.row : range(this.board.rules.pegs).map(() => null);
    this.selected = Math.max(0, this.draft.indexOf(null));
    if (this.board.over) this.reviewing ??= this.review(this.board.rows.length);
  }

  get draftName() {
    return `${this.screen.path}/${this.board.rows.length}`;
  }

  async review(rows) {
    try {
      for (let row = 0; row < rows && !this.screen.hasLeft; row++) {
        this.best[row] = (await request(`${this.screen.path}/best/${row}`)).guess;
        document.getElementById(`best-${row}`)?.replaceWith(this.bestRow(row));
      }
    } catch (error) {
      if (!this.screen.hasLeft) say(error.message);
    }
  }

  // The person's gestures.

  edit(draft, selected) {
    Object.assign(this, { draft: [...draft], selected });
    sessionStorage.setItem("draft", JSON.stringify({ of: this.draftName, row: draft }));
    this.screen.draw();
  }

  place(color) {
    const draft = this.draft.map((peg, slot) => (slot === this.selected ? color : peg));
    const onward = range(draft.length).map((steps) => (this.selected + steps) % draft.length);
    this.edit(draft, onward.find((slot) => draft[slot] === null) ?? this.selected);
  }

  remove(slot) {
    this.edit(this.draft.map((peg, index) => (index === slot ? null : peg)), slot);
  }

  // Counted here, since a phone may send no dblclick, and the first tap replaces the button.
  tapSlot(slot, time) {
    const isDouble = this.lastTap.slot === slot && time - this.lastTap.time < DOUBLE_TAP_MILLISECONDS;
    this.lastTap = { slot, time };
    if (isDouble) this.remove(slot);
    else this.edit(this.draft, slot);
  }

  copy(row) {
    this.edit(row, Math.max(0, row.indexOf(null)));
  }

  confirm() {
    this.screen.send({ guess: this.draft });
  }

  showHint() {}

  useHint() {
    this.copy(this.screen.hint.move.guess);
  }

  press(key) {
    const { pegs, colors } = this.board.rules;
    const { draft, selected } = this;
    const actions = {
      ArrowLeft: () => this.edit(draft, (selected + pegs - 1) % pegs),
      ArrowRight: () => this.edit(draft, (selected + 1) % pegs),
      ArrowUp: () => this.copy(this.board.rows.at(-1)?.guess ?? draft),
      Backspace: () => this.remove(draft[selected] === null ? Math.max(0, selected - 1) : selected),
      Delete: () => this.remove(selected),
      Enter: () => this.confirm(),
    };
    for (const color of range(Math.min(colors, 9))) actions[color + 1] = () => this.place(color);
    if (!Object.hasOwn(actions, key)) return false;
    document.activeElement.blur();
    actions[key]();
    return true;
  }

  // Drawing.

  pause() {
    return this.board.likeliest ? 600 : 900;
  }

  variant() {
    const { pegs, colors } = this.board.rules;
    return `${counted(pegs, "peg")}, ${counted(colors, "color")}`;
  }

  status() {
    const { rows, rules, over, won, secrets_left: left } = this.board;
    const [name] = this.screen.names;
    if (over) {
      const result = won ? `${name} found it in ${counted(rows.length, "row")}` : `${name} ran out of rows`;
      return [result, "Beside each row is what the agent best would have played there."];
    }
    const help = this.screen.mayMove ? "Tap a slot, then a color. A double tap clears it." : `Played by ${name}.`;
    const detail = this.screen.showsOdds ? `${counted(left, "secret")} still possible.` : help;
    return [`Row ${rows.length + 1} of ${rules.rows}`, detail];
  }

  peg(color, props = {}) {
    const look = this.board.colors[color];
    const label = [props["aria-label"], look?.name ?? "blank"].filter(Boolean).join(": ");
    const paint = { "--paint": look?.paint, "--ink": look?.ink, "aria-label": label };
    const kind = `${props.onclick ? "button" : "span"}.peg${look ? "" : ".blank"}`;
    return h(kind, { ...props, ...paint, role: props.onclick ? null : "img" }, look?.letters);
  }

  moveLabel({ guess }) {
    return h("span.small-pegs", {}, guess.map((color) => this.peg(color)));
  }

  felt() {
    const { rules, rows, over, secret } = this.board;
    const lines = range(over ? rows.length : rules.rows).map((row) => {
      if (row < rows.length) return this.playedRow(row);
      return row === rows.length ? this.currentRow(row) : this.line(".unplayed", row, range(rules.pegs).map(() => h("i")));
    });
    const pegs = secret?.map((color) => this.peg(color)) ?? range(rules.pegs).map(() => h("span.peg.covered", {}, "?"));
    const label = h("span.score.caption", {}, "Secret");
    const best = over && h("span.best.caption", {}, "best's row");
    const top = h("div.line.secret", {}, h("span.number"), h("span.copy"), h("div.pegs", {}, pegs), label, best);
    return h("section.felt", { "--pegs": rules.pegs, is: { over, long: rules.rows > 12 } }, top, lines);
  }

  line(classes, row, pegs, score, best) {
    const copy = { id: `copy-${row}`, title: "Copy this row", "aria-label": `Copy row ${row + 1}` };
    const guess = this.screen.mayMove && this.board.rows[row]?.guess;
    const left = guess ? h("button.copy", { ...copy, onclick: () => this.copy(guess) }, icon("copy")) : h("span.copy");
    return h(`div.line${classes}`, {}, h("span.number", {}, row + 1), left, h("div.pegs", {}, pegs), h("span.score", {}, score), best);
  }

  playedRow(row) {
    const { rules, rows, over, won } = this.board;
    const { guess, exact, misplaced, secrets_left: left } = rows[row];
    const pegs = guess.map((color, slot) => {
      const copies = { id: `peg-${row}-${slot}`, "aria-label": "Copy", tabindex: -1, onclick: () => this.place(color) };
      return this.peg(color, this.screen.mayMove && color !== null ? copies : {});
    });
    const words = `${exact} exact, ${misplaced} misplaced`;
    const pins = range(rules.pegs).map((pin) => h(pin < exact ? "i.exact" : pin < exact + misplaced ? "i.misplaced" : "i"));
    const clue = h("span.clue", { role: "img", title: words, "aria-label": words, "--across": Math.ceil(rules.pegs / 2) }, pins);
    const count = this.screen.showsOdds && !over && h("span.left", { title: "Secrets left" }, left.toLocaleString("en"));
    const isLast = row === rows.length - 1 && !this.board.row.length;
    return this.line(`.played${isLast ? ".latest" : ""}${isLast && won ? ".winning" : ""}`, row, pegs, [clue, count], over && this.bestRow(row));
  }

  bestRow(row) {
    const best = this.best[row];
    const isSame = best && `${best}` === `${this.board.rows[row].guess}`;
    return h("span.best", { id: `best-${row}` }, !best ? "…" : isSame ? "✓ the same" : this.moveLabel({ guess: best }));
  }

  currentRow(row) {
    const slots = range(this.board.rules.pegs).map((slot) => {
      if (!this.screen.mayMove) {
        const isNext = Boolean(this.board.likeliest) && slot === this.board.row.length;
        return this.peg(this.board.row[slot], { is: { selected: isNext } });
      }
      const onclick = (event) => this.tapSlot(slot, event.timeStamp);
      const props = { id: `slot-${slot}`, "aria-label": `Slot ${slot + 1}`, onclick };
      return this.peg(this.draft[slot], { ...props, is: { selected: slot === this.selected } });
    });
    return this.line(".current.in-view", row, slots);
  }

  controls() {
    const choice = (_, color) => {
      const peg = this.peg(color, { id: `color-${color}`, onclick: () => this.place(color) });
      const odds = `${percent(this.board.odds[this.selected][color])}%`;
      return h("div", {}, peg, this.screen.showsOdds ? h("small", {}, odds) : color < 9 && h("kbd", {}, color + 1));
    };
    return this.screen.mayMove && h("div.palette", {}, this.board.colors.map(choice));
  }

  mainButton() {
    return h("button.button.primary", { id: "confirm", onclick: once(() => this.confirm()) }, "Confirm");
  }

  panels() {
    return [this.screen.showsOdds && !this.board.over && this.odds(), this.legend()];
  }

  odds() {
    const { odds, colors } = this.board;
    const head = h("tr", {}, h("th.corner"), colors.map((_, color) => h("th", {}, this.moveLabel({ guess: [color] }))));
    const lines = odds.map((slot, index) => h("tr", {}, h("th", {}, `Slot ${index + 1}`), slot.map(heatCell)));
    return card("odds", "Exact odds, in percent", h("table.heat", {}, head, lines));
  }

  legend() {
    const pin = (kind, meaning) => [h("dt", {}, h("span.clue", {}, h(`i.${kind}`))), h("dd", {}, `${capital(kind)}: ${meaning}`)];
    const key = (keys, meaning) => [h("dt", {}, keys.map((each) => h("kbd", {}, each))), h("dd", {}, meaning)];
    const keys = [
      key(["←", "→"], "Choose a slot; a digit fills it"),
      key(["⌫"], "Remove a peg"),
      key(["↑"], "Copy the last row"),
      key(["Enter"], "Confirm the row"),
      key(["O", "H"], "Odds, and a hint"),
    ];
    return card(
      "legend",
      "How to read it",
      h("dl", {}, pin("exact", "right color, right slot"), pin("misplaced", "right color, another slot")),
      this.screen.mayMove && h("p", {}, "Tap a played peg to copy its color, or the icon beside a row to copy all of it."),
      this.screen.mayMove && h("dl.keys", {}, keys),
    );
  }
}
