/** The element's shadow tree. */

import { createElement, type IconNode } from "lucide";
import style from "./player.css";
import markup from "./player.html";

export class Parts {
  readonly #root: ShadowRoot;

  constructor(host: HTMLElement) {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(style);
    this.#root = host.shadowRoot ?? host.attachShadow({ mode: "open" });
    this.#root.adoptedStyleSheets = [sheet];
    this.#root.innerHTML = markup;
  }

  get<T extends HTMLElement = HTMLElement>(id: string): T {
    return this.#root.getElementById(id) as T;
  }

  /** Gives a button its name, its icon and, if it is a switch, its state. */
  label(id: string, name: string, icon: IconNode, pressed?: boolean): void {
    const button = this.get(id);
    if (pressed !== undefined && button.ariaPressed !== String(pressed)) button.ariaPressed = String(pressed);
    if (button.ariaLabel === name) return;
    button.title = button.ariaLabel = name;
    button.replaceChildren(createElement(icon));
  }

  show(id: string, shown: boolean): void {
    this.get(id).toggleAttribute("hidden", !shown);
  }

  write(id: string, text: string): void {
    const part = this.get(id);
    if (part.textContent !== text) part.textContent = text;
  }
}
