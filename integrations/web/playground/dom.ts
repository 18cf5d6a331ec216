// Building the page. Text from a user's files only ever becomes text nodes.

import type { Diagnostic } from 'kinerig';

export function byId<Kind extends HTMLElement = HTMLElement>(id: string, kind?: new () => Kind): Kind {
  const found = document.getElementById(id);
  if (!found || (kind && !(found instanceof kind))) throw new Error(`the page has no #${id}`);
  return found as Kind;
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = '',
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** A message, with what it has between backticks set as code. */
export function prose(text: string): (Node | string)[] {
  const sentence = text.charAt(0).toUpperCase() + text.slice(1);
  return sentence.split('`').map((part, index) => (index % 2 === 1 ? element('code', '', part) : part));
}

/** A problem's place, cause and likely fix. */
export function describe({ file, line, message, notes, help }: Diagnostic): (Node | string)[] {
  const place = file ? [element('span', 'place', line > 0 ? `${file}:${line}` : file)] : [];
  const advice = [...notes, help].filter(Boolean).map((text) => element('span', 'help', ...prose(text)));
  return [...place, ...prose(message), ...advice];
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Makes each tab show its own panel, and gives a function that chooses one by its panel's id. */
export function connectTabs(): (id: string) => void {
  const tabs = [...document.querySelectorAll('[role=tab]')];
  const panelOf = (tab: Element): string => tab.getAttribute('aria-controls') ?? '';
  const choose = (id: string): void => {
    for (const tab of tabs) {
      tab.setAttribute('aria-selected', String(panelOf(tab) === id));
      byId(panelOf(tab)).hidden = panelOf(tab) !== id;
    }
  };
  for (const tab of tabs)
    tab.addEventListener('click', () => {
      choose(panelOf(tab));
    });
  return choose;
}
