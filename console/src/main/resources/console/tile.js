// One large figure with its label, for the row at the top of a page.
import { h } from './dom.js';

export const tile = (label, value, ...below) =>
  h('.card.pad.tile', h('.soft.small', label), h('.big', value), below);

export const note = (content) => h('.soft.small', content);
