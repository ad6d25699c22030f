import { element } from './text.js';

const SPAN = 120_000;
const LONGEST_STEP = 3500; // a line is not drawn across a longer silence
const MARGIN = { left: 50, right: 6, top: 10, bottom: 20 };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Round values from 0 to at least `most`.
function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 3));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size * 3 >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

// The last two minutes of one or two series. A value of null is a second without any.
export class Plot {
  #points = [];
  #pointer = null;

  constructor(figure, options) {
    this.options = options; // names, value, tick, leastTop, empty
    this.legend = element('p', 'legend');
    this.svg = shape('svg', { role: 'img', 'aria-label': `${figure.querySelector('h2').textContent}, plotted` });
    figure.append(this.legend, this.svg);
    const point = (x) => {
      this.#pointer = x;
      this.draw();
    };
    this.svg.onpointermove = (event) => point(event.clientX - this.svg.getBoundingClientRect().left);
    this.svg.onpointerleave = () => point(null);
    new ResizeObserver(() => this.draw()).observe(this.svg);
  }

  add(values) {
    const time = performance.now();
    this.#points = [...this.#points.filter((point) => point.time > time - SPAN), { time, values }];
    this.draw();
  }

  draw() {
    const { width, height } = this.svg.getBoundingClientRect();
    const { names, tick, leastTop, empty } = this.options;
    const now = this.#points.at(-1)?.time ?? 0;
    const known = this.#points.flatMap((point) => point.values).filter((value) => value !== null);
    const levels = ticks(Math.max(leastTop, ...known));
    const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
    const x = (time) => right - ((now - time) / SPAN) * (right - left);
    const y = (value) => bottom - (value / levels.at(-1)) * (bottom - MARGIN.top);
    const label = (text, atX, atY, anchor) => shape('text', { x: atX, y: atY, 'text-anchor': anchor }, text);

    const parts = levels.flatMap((level) => [
      shape('line', { x1: left, x2: right, y1: y(level), y2: y(level) }),
      label(level === 0 ? '0' : tick(level), left - 6, y(level) + 4, 'end'),
    ]);
    parts.push(
      label('2 min ago', left, height - 4, 'start'),
      label('1 min', (left + right) / 2, height - 4, 'middle'),
      label('now', right, height - 4, 'end'),
      ...names.flatMap((_, series) => this.#trace(series, x, y)),
    );
    if (known.length === 0 && this.#points.length > 0 && empty) {
      parts.push(label(empty, (left + right) / 2, y(levels[1] / 2) + 4, 'middle'));
    }
    let shown = this.#points.at(-1);
    if (shown && this.#pointer !== null) {
      shown = this.#points.find((point) => x(point.time + 500) >= this.#pointer) ?? shown;
      parts.push(shape('line', { class: 'pointer', x1: x(shown.time), x2: x(shown.time), y1: MARGIN.top, y2: bottom }));
    }
    this.svg.replaceChildren(...parts);
    this.#describe(shown, shown ? Math.round((now - shown.time) / 1000) : 0);
  }

  #trace(series, x, y) {
    const runs = [];
    let last = null;
    for (const { time, values } of this.#points) {
      if (values[series] !== null) {
        if (last === null || time - last > LONGEST_STEP) runs.push([]);
        runs.at(-1).push([x(time), y(values[series])]);
      }
      last = values[series] === null ? null : time;
    }
    return runs.map((run) => (run.length > 1
      ? shape('polyline', { class: `trace series-${series}`, points: run.join(' ') })
      : shape('circle', { class: `series-${series}`, cx: run[0][0], cy: run[0][1], r: 2 })));
  }

  #describe(point, secondsAgo) {
    this.legend.replaceChildren(
      ...this.options.names.map((name, series) => {
        const value = point?.values[series] ?? null;
        const figure = element('b', '', value === null ? '\u200b' : `${this.options.value(value)} `);
        return element('span', '', element('i', `series-${series}`), figure, name);
      }),
      secondsAgo > 0 ? `${secondsAgo} s ago` : '',
    );
  }
}
