// The class that draws each game, by the game's name.

import { CodeBreaker } from "./codebreaker.js";
import { Davinci } from "./davinci.js";

export const GAMES = { codebreaker: CodeBreaker, davinci: Davinci };
