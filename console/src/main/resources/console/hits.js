// Marks what a search found. It matches as the server's SearchPhrase does.
import { h } from './dom.js';

const MOST_MARKS = 2000;

/** The pattern of a search's text, or null for none. */
export function searchPattern(phrase = '') {
  const escaped = phrase.trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return escaped ? new RegExp(escaped.replace(/\s+/g, '\\s+'), 'gi') : null;
}

/** Each hit as [start, end]. */
export function hitsIn(content, pattern) {
  const hits = [];
  for (const { index, 0: hit } of pattern ? content.matchAll(pattern) : []) {
    if (hits.push([index, index + hit.length]) === MOST_MARKS) break;
  }
  return hits;
}

export const hasHit = (content, pattern) => Boolean(pattern) && content.search(pattern) >= 0;

/** The text, as strings and marks. */
export function marked(content, pattern) {
  const parts = [];
  let done = 0;
  for (const [start, end] of hitsIn(content, pattern)) {
    parts.push(content.slice(done, start), h('mark', content.slice(start, end)));
    done = end;
  }
  return [...parts, content.slice(done)].filter(Boolean);
}
