// The Davinci board. Whatever can be clicked comes from the server's list of allowed moves.

import { card, counted, h, heatCell, icon, once, percent, range } from "./dom.js";
import { Words, valueText } from "./davinci-words.js";

const COLORS = ["black", "white"];

export function tile({ color, value, face_up: isUp }, props = {}) {
  const known = value === null ? "unknown" : valueText(value, "dash");
  const label = [props["aria-label"], `${color} ${known}, ${isUp ? "face up" : "hidden"}`].filter(Boolean).join(": ");
  const kind = `${props.onclick ? "button" : "span"}.tile.${color}${isUp ? ".up" : ""}${value === null ? ".unknown" : ""}`;
  return h(kind, { ...props, "aria-label": label, role: props.onclick ? null : "img" }, value === null ? "?" : valueText(value));
}

export class Davinci {
  name = "davinci";
  title = "Davinci Code";
  aim = null; // the tile that the person points at

  constructor(screen) {
    this.screen = screen;
  }

  get board() {
    return this.screen.board;
  }

  update() {
    this.aim = null;
    this.words = new Words(this.board, this.screen.names, this.screen.person);
  }

  /** The allowed moves that have all of these fields. */
  allowed(fields) {
    const fits = (move) => Object.entries(fields).every(([key, value]) => move[key] === value);
    return (this.board.allowed ?? []).filter(fits);
  }

  /** The props of a button that plays a move. */
  plays(id, move) {
    const isHinted = JSON.stringify(this.screen.hint?.move) === JSON.stringify(move);
    return { id, is: { hinted: isHinted }, onclick: once(() => this.screen.send(move)) };
  }

  point(aim) {
    this.aim = aim;
    this.screen.draw();
    this.screen.bringIntoView(".aimed");
  }

  showHint() {
    const { target, position } = this.screen.hint.move;
    this.aim = target === undefined ? null : { target, position };
  }

  useHint() {
    this.screen.send(this.screen.hint.move);
  }

  press(key) {
    if (key === "Escape") this.point(null);
    return key === "Escape";
  }

  pause() {
    return this.board.phase.startsWith("opening") ? 250 : this.board.phase === "place" ? 600 : 1000;
  }

  variant() {
    const { match, game_number: number, match_games: games, dashes, players } = this.board;
    return [`${players} players`, dashes && "dashes", match && `game ${number + 1} of ${games}`].filter(Boolean).join(", ");
  }

  status() {
    return this.words.status(this.aim);
  }

  moveLabel(move) {
    return h("span.move", {}, this.words.choice(move));
  }

  felt() {
    // The viewer's own row is nearest, and the others follow in the order of play.
    const { players } = this.board;
    const nearest = this.screen.viewer ?? players - 1;
    const longest = Math.max(...this.board.rows.map((row, seat) => row.length + this.board.unplaced[seat].length));
    const seats = range(players).map((steps) => this.seat((nearest + 1 + steps) % players));
    return h("section.felt", { "--longest": Math.max(longest, 4), "--players": players }, seats);
  }

  seat(seat) {
    const { rows, unplaced, mover, hand, out, winners, match, points, match_points: total } = this.board;
    const [isMover, hasWon] = [seat === mover, winners.includes(seat)];
    const score = match ? `${counted(total[seat], "point")}, ${points[seat]} in this game` : counted(points[seat], "point");
    const badge = hasWon ? "Winner" : out[seat] ? "Out" : isMover && "To move";
    const name = h("div.name", {}, h("b", {}, this.screen.names[seat]), badge && h("span.badge", {}, badge));
    const plate = h("div.plate", {}, name, h("small", {}, `Seat ${seat} · ${score}`));
    const held = isMover && hand && h("div.hand", {}, h("small", {}, "In hand"), tile(hand));
    const spots = rows[seat].map((_, position) => [this.gap(seat, position), this.spot(seat, position)]);
    const waiting = unplaced[seat].map((each) => h("div.spot.waiting", {}, h("small"), tile(each), h("small")));
    const row = h("div.tiles", {}, spots, this.gap(seat, rows[seat].length), waiting);
    const is = { moving: isMover, winning: hasWon, "in-view": isMover && this.screen.mayMove };
    return h("div.seat", { id: `row-${seat}`, is }, h("div.top", {}, plate, held), row);
  }

  gap(seat, slot) {
    const [move] = seat === this.screen.person ? this.allowed({ place: slot }) : [];
    const label = `Place it at position ${slot}`;
    return move && h("div.gap", {}, h("button", { ...this.plays(`place-${slot}`, move), "aria-label": label }, icon("down")));
  }

  spot(seat, position) {
    const shown = this.board.rows[seat][position];
    const aim = { target: seat, position };
    const [reveal] = seat === this.screen.person ? this.allowed({ reveal: position }) : [];
    let props = reveal ? this.plays(`reveal-${position}`, reveal) : {};
    if (this.allowed(aim).length) {
      const aimed = this.aim?.target === seat && this.aim.position === position;
      props = { id: `tile-${seat}-${position}`, is: { aimed }, onclick: () => this.point(aim) };
    }
    const mark = this.words.markAt(seat, position);
    const wrong = !shown.face_up && shown.wrong.map((value) => h("s", { title: "Wrongly named" }, valueText(value)));
    const above = mark ? h(`small.mark.${mark.kind}`, {}, mark.text) : h("small", {}, position);
    const piece = tile(shown, { ...props, "aria-label": `Seat ${seat}, position ${position}` });
    return h("div.spot", { is: { marked: mark } }, above, piece, h("small.wrong-values", {}, wrong));
  }

  controls() {
    return this.aim ? this.valuePad() : !this.board.over && this.pool();
  }

  pool() {
    const stack = (color, index) => {
      const [move] = this.allowed({ draw: color });
      const content = [h("b", {}, move ? `Draw ${color}` : `Pool, ${color}`), `${this.board.pool[index]} left`];
      return h(`button.stack.${color}`, move ? this.plays(`draw-${color}`, move) : { disabled: true }, content);
    };
    return h("div.pool", {}, COLORS.map(stack));
  }

  valuePad() {
    const { target, position } = this.aim;
    const { color, wrong } = this.board.rows[target][position];
    const { odds } = this.board.odds.find((each) => each.target === target && each.position === position);
    const button = (move, value) => {
      const label = h(wrong.includes(value) ? "s" : "b", {}, valueText(move.value));
      const chance = this.screen.showsOdds && h("small", {}, `${percent(odds[value])}%`);
      return h(`button.value.${color}`, this.plays(`value-${move.value}`, move), label, chance);
    };
    const moves = this.allowed(this.aim);
    return h("div.values", { "--across": Math.ceil(moves.length / 2) }, moves.map(button));
  }

  mainButton() {
    const [stop] = this.allowed({ stop: true });
    return stop && h("button.button.primary", this.plays("stop", stop), "Stop");
  }

  panels() {
    const lines = this.board.moves.map((move) => h("li", { is: { right: move.right } }, this.words.past(move))).reverse();
    const log = lines.length > 0 && card("log", "Moves, latest first", h("ol", { tabindex: 0 }, lines));
    return [this.screen.showsOdds && this.board.odds && this.odds(), log];
  }

  odds() {
    const { odds } = this.board;
    if (!odds.length) return card("odds", "Exact odds", h("p", {}, "They appear once the opening rows stand."));
    const values = range(odds[0].odds.length);
    const group = (seat) => [
      h("tr", {}, h("th.group", { colspan: values.length + 1 }, this.words.name(seat))),
      odds.filter((each) => each.target === seat).map((each) => {
        const { color } = this.board.rows[seat][each.position];
        return h("tr", {}, h("th", {}, h(`span.chip.${color}`, {}, each.position)), each.odds.map(heatCell));
      }),
    ];
    const head = h("tr", {}, h("th"), values.map((value) => h("th", {}, valueText(value))));
    const heat = h("table.heat", {}, head, [...new Set(odds.map((each) => each.target))].map(group));
    return card("odds", "Exact odds of each value, in percent", heat);
  }
}
