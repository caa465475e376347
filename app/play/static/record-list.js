// The games of a record file, a page at a time.

import { request } from "./api.js";
import { counted, dropdown, h, icon, segments } from "./dom.js";
import { Screen } from "./screen.js";

function result({ game, agents, winner, over, scores }) {
  if (game === "codebreaker") {
    return `${winner === 0 ? "Won in" : over ? "Lost after" : "Unfinished after"} ${counted(scores[0], "row")}`;
  }
  return `${over ? `${agents[winner]} won` : "Unfinished"}, ${scores.join(" : ")}`;
}

export class RecordList extends Screen {
  constructor(file, params) {
    super();
    Object.assign(this, { file, params, isWorst: params.get("worst") === "true" });
  }

  async open() {
    this.listing = await request(`records?${this.params}`);
    sessionStorage.setItem("listing", JSON.stringify({ query: `${this.params}`, entries: this.listing.entries }));
    this.draw();
  }

  go(changes) {
    location.hash = `records?${new URLSearchParams({ ...Object.fromEntries(this.params), page: 0, ...changes })}`;
  }

  entry(entry) {
    const line = h("span.where", {}, `Line ${entry.line.toLocaleString("en")}`);
    if (entry.fault) return h("li", {}, h("div.entry.fault", {}, entry.fault));
    const seat = Math.max(0, entry.agents.indexOf(this.listing.agent));
    const game = entry.game === "codebreaker" ? "Code Breaker" : "Davinci Code";
    const kind = h("span.kind", {}, entry.number === null ? game : `${game}, game ${entry.number + 1} of a match`);
    const who = h("span.who", {}, h("b", {}, entry.agents.join(" vs ")), kind);
    const href = `#record?line=${entry.line}&seat=${seat}`;
    return h("li", {}, h("a.entry", { href }, line, who, h("span.result", {}, result(entry))));
  }

  tools() {
    const { agents, agent } = this.listing;
    const orders = [[false, "File order"], [true, "Worst first"]];
    const input = h("input", { id: "line", type: "number", min: 1, required: true, placeholder: "Line", "aria-label": "Line" });
    const onsubmit = (event) => {
      event.preventDefault();
      location.hash = `record?line=${Number(input.value)}`;
    };
    const names = agents.map((name) => [name, name]);
    return h(
      "div.tools",
      {},
      segments("worst", orders, this.isWorst, (worst) => this.go({ worst })),
      agents.length > 1 && dropdown("worst-for", "for", names, agent, (name) => this.go({ agent: name })),
      h("form.jump", { onsubmit }, input, h("button.button", { id: "jump" }, "Open")),
    );
  }

  content() {
    const { entries, page, last_page: last } = this.listing;
    const turn = (to, name, label) => {
      const props = { id: `page-${name}`, "aria-label": label, disabled: to < 0 || to > last || to === page };
      return h("button.button.square", { ...props, onclick: () => this.go({ page: to }) }, icon(name));
    };
    const pages = [
      turn(0, "first", "First page"),
      turn(page - 1, "back", "Previous page"),
      h("span", {}, `Page ${(page + 1).toLocaleString("en")} of ${(last + 1).toLocaleString("en")}`),
      turn(page + 1, "forward", "Next page"),
      turn(last, "last", "Last page"),
    ];
    return [
      h("div.heading", {}, h("h1", {}, this.file.name, " ", h("small", {}, counted(this.file.games, "game")))),
      this.tools(),
      h("ol.card.entries", {}, entries.map((entry) => this.entry(entry))),
      last > 0 && h("div.pages", {}, pages),
    ];
  }
}
