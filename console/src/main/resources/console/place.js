// The user's place on a page: what is at the top of the window, which folds are open, and what has
// the focus. Elements are named by their path from <main>, so a place outlasts a new drawing.
import { identity } from './update.js';

const LINKED_ENTRY_OFFSET = 64;

const main = document.querySelector('main');

const alike = (parent, name) => [...parent.children].filter((child) => identity(child) === name);

function pathOf(element) {
  if (element === main) return [];
  const name = identity(element);
  const parent = element.parentElement;
  return [...pathOf(parent), [name, alike(parent, name).indexOf(element)]];
}

const at = (path) =>
  path?.reduce((parent, [name, position]) => parent && alike(parent, name)[position], main);

/** The outermost element that starts in the window, or the innermost that its top edge crosses. */
function topmost(parent) {
  const first = [...parent.children].find((child) => child.getBoundingClientRect().bottom > 0);
  if (!first) return parent;
  return first.getBoundingClientRect().top >= 0 ? first : topmost(first);
}

const label = (element) => element.ariaLabel ?? element.textContent;

// Only folds that the user has turned are part of the place.
const turned = new WeakSet();
main.addEventListener('click', ({ target }) => {
  const summary = target.closest('summary');
  if (summary) turned.add(summary.parentElement);
});

export function currentPlace() {
  const anchor = topmost(main);
  const focused = document.activeElement;
  return {
    scroll: { y: scrollY, path: pathOf(anchor), top: anchor.getBoundingClientRect().top },
    folds: [...main.querySelectorAll('details')]
      .filter((fold) => turned.has(fold))
      .map((fold) => [pathOf(fold), fold.open]),
    focus: main.contains(focused) && { path: pathOf(focused), label: label(focused) },
  };
}

let held = new AbortController();

/**
 * Calls position now and whenever the page's size changes, until the user acts. Images, mathematics
 * and folds get their sizes late, and would push the place out of the window.
 */
export function hold(position) {
  held.abort();
  const own = new AbortController();
  held = own;
  let last;
  const apply = () => {
    position();
    last = { y: scrollY, height: main.offsetHeight };
  };
  const resizing = new ResizeObserver(apply);
  resizing.observe(main);
  const options = { signal: own.signal, passive: true };
  own.signal.addEventListener('abort', () => resizing.disconnect());
  for (const type of ['wheel', 'pointerdown', 'keydown', 'hashchange'])
    addEventListener(type, () => own.abort(), options);
  const scrolled = () => main.offsetHeight === last.height && scrollY !== last.y && own.abort();
  addEventListener('scroll', scrolled, options);
  apply();
}

export const release = () => held.abort();

const align = (element, top) => scrollBy(0, element.getBoundingClientRect().top - top);

/** A place may lack any of its parts. With no scroll, it is the linked entry or else the top. */
export function goTo({ scroll, folds = [], focus }) {
  const focused = focus && at(focus.path);
  (focused && label(focused) === focus.label ? focused : main).focus({ preventScroll: true });
  if (!scroll) scrollTo(0, 0);
  hold(() => {
    for (const [path, open] of folds) {
      const fold = at(path);
      if (fold && !turned.has(fold)) {
        fold.open = open;
        turned.add(fold);
      }
    }
    const anchor = scroll ? at(scroll.path) : main.querySelector('[aria-current=location]');
    if (anchor && scroll?.y !== 0) align(anchor, scroll?.top ?? LINKED_ENTRY_OFFSET);
    else if (scroll) scrollTo(0, scroll.y);
  });
}
