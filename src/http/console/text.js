// All that comes from the server reaches the page as text nodes, through these.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// Leaves an unchanged badge alone, or a screen reader would repeat it.
export function setBadge(node, text, tone = '') {
  if (node.textContent !== text) node.textContent = text;
  node.className = `badge ${tone}`;
}

// Without any password in the page's address, which fetch would refuse.
export const address = (path) => new URL(path, location.origin + location.pathname).href;

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
export const count = (value) => whole.format(value);
export const short = (value) => compact.format(value);
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

function scaled(value, units) {
  const [size, unit] = units.findLast(([from]) => value >= from) ?? units[0];
  const number = value / size;
  return `${number >= 10 ? Math.round(number) : Number(number.toPrecision(2))} ${unit}`;
}
export const bytes = (value) =>
  scaled(value, ['B', 'kB', 'MB', 'GB', 'TB'].map((unit, power) => [1024 ** power, unit]));
export const duration = (micros) =>
  scaled(micros, [[1, 'µs'], [1e3, 'ms'], [1e6, 's'], [6e7, 'min'], [3.6e9, 'h'], [8.64e10, 'd']]);

const clock = new Intl.DateTimeFormat('en-GB', {
  hour: '2-digit', minute: '2-digit', second: '2-digit', fractionalSecondDigits: 3,
});
export const timeOfDay = (millis) => (Math.abs(millis) <= 8.64e15 ? clock.format(millis) : `${millis}`);

function escaped(character) {
  const code = character.codePointAt(0).toString(16);
  return code.length <= 2 ? `\\x${code.padStart(2, '0')}` : `\\u{${code}}`;
}

// A string, or { base64 }, with escapes for what cannot be seen or would reorder the line.
export function visible(value) {
  if (typeof value !== 'string') return atob(value.base64).replace(/[^ -~]/g, escaped);
  return value.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, escaped);
}
