// Changes what is on the page into a newer drawing of it, touching only what differs, so that focus,
// selection, scroll, open folds and typed text stay.
//
// morphdom does not fit: it moves every sibling after an inserted node, which drops focus and
// selection, and it copies styles as attributes, which the content security policy forbids.

const listeners = new WeakMap();
const versions = new WeakMap();
const kept = new WeakSet();

export const isContent = (part) =>
  part instanceof Node || typeof part === 'string' || typeof part === 'number';

const dispatch = (event) => listeners.get(event.currentTarget)?.[event.type]?.(event);

/** An element on the page calls the listener of its newest drawing. */
export function listen(element, type, listener) {
  listeners.set(element, { ...listeners.get(element), [type]: listener });
  element.addEventListener(type, dispatch);
}

/** While drawings of an element have the same version, all inside it is left alone. */
export const setVersion = (element, version) => versions.set(element, version);

/** Marks a node that is in no drawing, such as a fold's late content, to stay with its parent. */
export function keep(node) {
  kept.add(node);
  return node;
}

/** Siblings of one identity are paired in order. */
export const identity = (node) =>
  `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ''}`;

/**
 * Makes parts the children of parent. A drawn element is paired with the one on the page that has its
 * tag and its key, or without a key its first class. The one on the page stays, so a listener finds
 * its element in event.currentTarget. A part that is already a child of parent is left as it is.
 */
export function update(parent, ...parts) {
  const drawn = parts
    .flat(Infinity)
    .filter(isContent)
    .map((part) => (part instanceof Node ? part : new Text(part)));
  const given = new Set(drawn);
  const unpaired = Map.groupBy(
    [...parent.childNodes].filter((node) => !given.has(node) && !kept.has(node)).reverse(),
    identity,
  );
  const children = drawn.map((node) => {
    const shown = node.parentNode !== parent && unpaired.get(identity(node))?.pop();
    return shown ? patch(shown, node) : node;
  });
  for (const node of [...unpaired.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of children) {
    if (node === next) next = node.nextSibling;
    else if (node.isConnected && parent.isConnected && parent.moveBefore)
      parent.moveBefore(node, next);
    else parent.insertBefore(node, next);
  }
}

function patch(shown, drawn) {
  if (!(shown instanceof Element)) {
    if (!drawn.data.startsWith(shown.data)) shown.data = drawn.data;
    else if (drawn.length > shown.length) shown.appendData(drawn.data.slice(shown.length));
    return shown;
  }
  patchAttributes(shown, drawn);
  listeners.delete(shown);
  for (const pair of Object.entries(listeners.get(drawn) ?? {})) listen(shown, ...pair);
  const version = versions.get(drawn);
  if (version === undefined || version !== versions.get(shown))
    update(shown, [...drawn.childNodes]);
  versions.set(shown, version);
  return shown;
}

/** Whether a fold is open is the user's choice, as is the value of the field that has the focus. */
function patchAttributes(shown, drawn) {
  for (const name of new Set([...shown.getAttributeNames(), ...drawn.getAttributeNames()])) {
    const value = drawn.getAttribute(name);
    if (name === 'open' || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else if (name === 'style') shown.style.cssText = drawn.style.cssText;
    else shown.setAttribute(name, value);
    if (name === 'checked' || name === 'selected') shown[name] = value !== null;
    if (name === 'value' && shown.matches('input:not(:focus)')) shown.value = value ?? '';
  }
}
