// A Davinci position and its moves in words.

import { capital } from "./dom.js";

const DASH = 12;
const PROMPTS = {
  opening_draw: "Draw an opening tile",
  opening_place: "Place the tile in your row",
  draw: "Draw a clue tile",
  guess: "Point at a hidden tile",
  guess_or_stop: "Right! Guess again, or stop",
  place: "Place the clue tile in your row",
  reveal: "Wrong. Reveal one of your tiles",
};

export const valueText = (value, dash = "–") => (value === DASH || value === "-" ? dash : `${value}`);

export class Words {
  constructor(board, names, person) {
    Object.assign(this, { board, names, person });
  }

  name(seat) {
    const name = this.names[seat];
    return this.names.indexOf(name) === this.names.lastIndexOf(name) ? name : `${name} (seat ${seat})`;
  }

  tileOf({ target, position }) {
    return `${target === this.person ? "your" : `${this.name(target)}'s`} tile ${position}`;
  }

  /** A headline and a line of detail. */
  status(aim) {
    const { over, winners, forfeiter, mover, phase, task, moves, match } = this.board;
    const told = moves.findLast((move) => !("place" in move));
    const detail = told ? `${this.past(told)}.` : "Rows ascend from the left; of two equal numbers, black is left.";
    if (over && winners.length) {
      const isWhole = this.board.game_number === this.board.match_games - 1;
      const what = !match ? "" : isWhole ? " the match" : ` game ${this.board.game_number + 1}`;
      return [`${winners.map((seat) => this.name(seat)).join(" and ")} won${what}`, detail];
    }
    if (over) return [`${this.name(forfeiter)} forfeited`, detail];
    if (aim) return ["Name its value", `You point at ${this.tileOf(aim)}.`];
    return [mover === this.person ? PROMPTS[phase] : `${this.name(mover)} is to ${task}`, detail];
  }

  past(move) {
    const who = this.name(move.seat);
    if ("draw" in move) {
      const [color, value] = [move.draw[0] === "B" ? "black" : "white", move.draw.slice(1)];
      return `${who} drew ${value === "?" ? `a ${color} tile` : `the ${color} ${valueText(value, "dash")}`}`;
    }
    if ("target" in move) {
      return `${who} named ${valueText(move.value, "dash")} at ${this.tileOf(move)}: ${move.right ? "right" : "wrong"}`;
    }
    if ("place" in move) return `${who} placed the clue tile at position ${move.place}`;
    return "reveal" in move ? `${who} revealed tile ${move.reveal}` : `${who} stopped`;
  }

  /** A move that could be played next. */
  choice(move) {
    if ("target" in move) return `${capital(valueText(move.value, "dash"))} at seat ${move.target}, tile ${move.position}`;
    if ("draw" in move) return `Draw ${move.draw}`;
    if ("place" in move) return `Place at ${move.place}`;
    return "reveal" in move ? `Reveal tile ${move.reveal}` : "Stop";
  }

  /** What has just happened at a tile, if anything: the last guess, and the placement after it. */
  markAt(seat, position) {
    const { moves } = this.board;
    const recent = moves.slice(Math.max(0, moves.findLastIndex((move) => "target" in move)));
    const [guess] = recent;
    if (guess?.target === seat && guess.position === position) {
      return { kind: guess.right ? "right" : "wrong", text: `${valueText(guess.value)} ${guess.right ? "✓" : "✗"}` };
    }
    const isNew = recent.some((move) => move.seat === seat && move.place === position);
    return isNew ? { kind: "new", text: "new" } : null;
  }
}
