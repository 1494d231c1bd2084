// SPDX-License-Identifier: GPL-2.0-or-later
// The time axis that a flame graph lacks. Time runs up each column, then on to the next.
'use strict';
Canopy.FlameHeat = class {
	static LEFT = 52;
	static TOP = 6;
	static HEIGHT = 150;
	static BOTTOM = 20;

	// selected() is given [first cell, last cell], or null.
	constructor(model, selected) {
		const { rows, columns, columnNs } = model.data.heat;

		Object.assign(this, { model, rows, columns, cellNs: columnNs / rows, range: null, anchor: null });
		this.cells = Math.min(Math.ceil(model.data.durationNs / this.cellNs), rows * columns);
		this.canvas = Canopy.element('canvas.flame-heat', {
			role: 'img', 'aria-label': 'Heat map of the profile over time',
			onpointerdown: event => {
				this.canvas.setPointerCapture(event.pointerId);
				this.anchor = this.at(event);
				this.stretch(event);
			},
			onpointermove: event => {
				const cell = this.at(event);

				if (this.anchor !== null)
					this.stretch(event);
				Canopy.tip(event, `${this.describe([cell, cell])}: ${model.amount(this.weights[cell])}`);
			},
			onpointerup: () => {
				if (this.anchor !== null)
					selected(this.range);
				this.anchor = null;
			},
			onpointerleave: () => Canopy.tip(),
		});
	}

	stretch(event) {
		this.range = [this.anchor, this.at(event)].sort((a, b) => a - b);
		this.paint();
	}

	describe([first, last]) {
		const digits = Math.max(Math.ceil(9 - Math.log10(this.cellNs)), 0);

		return `${[first, last + 1].map(cell => (cell * this.cellNs / 1e9).toFixed(digits)).join(' to ')} s`;
	}

	box(cell) {
		const { LEFT, TOP, HEIGHT } = Canopy.FlameHeat;
		const width = (this.canvas.clientWidth - LEFT) / this.columns, height = HEIGHT / this.rows;

		return { x: LEFT + Math.floor(cell / this.rows) * width, y: TOP + HEIGHT - (cell % this.rows + 1) * height, width, height };
	}

	at({ offsetX, offsetY }) {
		const { x, y, width, height } = this.box(0);
		const within = (value, count) => Math.max(0, Math.min(Math.floor(value), count - 1));

		return within(within((offsetX - x) / width, this.columns) * this.rows +
			within((y + height - offsetY) / height, this.rows), this.cells);
	}

	// Counts the stacks that the filters leave; during a search, those that match.
	count(searching) {
		const steps = new Float64Array(this.rows * this.columns + 1);
		let level = 0;

		this.model.eachHeat((raw, cell, span, weight) => {
			const stack = this.model.stacks[raw];

			if (stack && (!searching || stack.end.covered)) {
				steps[cell] += weight / span;
				steps[cell + span] -= weight / span;
			}
		});
		this.searching = searching;
		this.weights = steps.map(step => level += step);
		this.most = this.weights.reduce((most, weight) => Math.max(most, weight), 0);
		this.weights = this.weights.map(weight => weight > this.most * 1e-9 ? weight : 0);
		// Steady load stays in the middle of the scale, leaving the top for bursts,
		// and a few extreme cells do not wash out the rest.
		const busy = this.weights.filter(Boolean).sort();

		this.most = Math.max(busy[Math.floor(0.99 * busy.length)] ?? 0, 2 * (busy[busy.length >> 1] ?? 0));
	}

	fill(part) {
		const hue = this.searching ? 315 : 44 - 32 * part;

		if (Canopy.dark())
			return `hsl(${this.searching ? hue : 14 + 30 * part} ${40 + 45 * part}% ${22 + 44 * part}%)`;
		return `hsl(${hue} ${this.searching ? 55 : 92 - 14 * part}% ${88 - 46 * part}%)`;
	}

	paintAxes(context) {
		const { LEFT, TOP, HEIGHT } = Canopy.FlameHeat, columnNs = this.cellNs * this.rows;
		const every = [1, 2, 5, 10, 20, 50, 100].find(count => count * this.box(0).width >= 60) ?? 200;

		context.fillStyle = Canopy.style('faint');
		context.font = `11px ${Canopy.style('sans')}`;
		for (let column = 0; column < this.columns; column += every)
			context.fillText(column ? Canopy.duration(column * columnNs) : '0', this.box(column * this.rows).x, TOP + HEIGHT + 15);
		context.textAlign = 'right';
		for (const part of [0, 0.5, 1])
			context.fillText(part ? Canopy.duration(part * columnNs) : '0', LEFT - 6, TOP + HEIGHT - part * (HEIGHT - 8));
	}

	paint() {
		const { TOP, HEIGHT, BOTTOM } = Canopy.FlameHeat, empty = Canopy.style('well');
		const context = Canopy.context(this.canvas, TOP + HEIGHT + BOTTOM);

		for (let cell = 0; cell < this.cells; cell++) {
			const { x, y, width, height } = this.box(cell), weight = this.weights[cell];

			context.globalAlpha = !this.range || (cell >= this.range[0] && cell <= this.range[1]) ? 1 : 0.22;
			context.fillStyle = weight ? this.fill(Math.min(weight / this.most, 1)) : empty;
			context.fillRect(Math.round(x), Math.round(y), Math.round(x + width) - Math.round(x) - (width > 5),
				Math.round(y + height) - Math.round(y) - (height > 5 ? 1 : height > 2 ? 0.35 : 0));
		}
		context.globalAlpha = 1;
		this.paintAxes(context);
	}
};
