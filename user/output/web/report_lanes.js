// SPDX-License-Identifier: GPL-2.0-or-later
// The timelines of CPUs and threads, on one axis. Dragging zooms.
'use strict';
{
	const { element, duration, number, visible, style } = Canopy;
	const ROW = 17, BAR = 13, AXIS = 20, HEADING = 24, CHARACTER = 6.7, NARROWEST_NS = 1000;

	const unpack = ({ stretches, labels }) => {
		const list = [];

		for (let i = 0, end = 0; i < stretches.length; i += 4) {
			const start = end + stretches[i];

			end = start + stretches[i + 1];
			list.push({ start, end, state: stretches[i + 2], label: labels[stretches[i + 3]] });
		}
		return list;
	};

	Canopy.Timelines = class {
		constructor(groups, host) {
			this.host = host;
			this.states = groups[0].states;
			this.binNs = groups[0].binNs;
			this.rows = [];
			this.headings = [];
			this.height = AXIS;
			for (const { title, offered, lanes } of groups.filter(group => group.lanes.length)) {
				this.headings.push({
					top: this.height,
					text: offered > lanes.length ? `${title}: ${lanes.length} of ${number(offered)}` : title,
				});
				this.height += HEADING;
				for (const lane of lanes) {
					this.rows.push({ ...lane, list: unpack(lane), top: this.height });
					this.height += ROW;
				}
			}
			this.canvas = element('canvas.brushes', { role: 'img', 'aria-label': 'What each CPU and thread was doing' });
			this.brush = element('div.brush', { hidden: '' });
			this.shown = element('span.faint.shown', {});
			this.root = element('div.card.timelines', {},
				element('div.row', {}, element('h3', {}, 'What each CPU and thread was doing'), this.shown,
					element('button.chip.last', { name: 'whole', onclick: () => this.zoom(0, host.durationNs) }, 'Whole window')),
				element('div.brushed', {}, this.canvas, this.brush),
				Canopy.legend(this.states, element('span', {}, 'blank: idle, asleep or not alive'),
					this.rows.some(row => row.bins) && element('span.last', {},
						`\u2248 in bins of ${duration(this.binNs)}, with the longest wait outlined`)));
			Canopy.drags(this.canvas, {
				hover: point => this.describe(point),
				moved: (start, now) => {
					this.brush.hidden = false;
					Object.assign(this.brush.style, { left: `${Math.min(start.x, now.x)}px`, width: `${Math.abs(start.x - now.x)}px` });
				},
				done: (start, end) => {
					this.brush.hidden = true;
					if (Math.abs(start.x - end.x) >= 4)
						this.zoom(...[start.x, end.x].sort((a, b) => a - b).map(x => this.timeAt(x)));
				},
			});
		}

		start() {
			Canopy.whenStale(this.root, () => this.paint());
			this.zoom(0, this.host.durationNs);
		}

		zoom(from, to) {
			this.from = Math.max(0, from);
			this.to = Math.max(Math.min(to, this.host.durationNs), this.from + NARROWEST_NS);
			this.shown.textContent = `${duration(this.to - this.from)} shown. Drag to zoom`;
			this.paint();
		}

		// Marks a stretch of time, and zooms to it with as much again on each side.
		show(start, length) {
			this.marked = [start, start + length];
			this.zoom(start - length, start + 2 * length);
		}

		timeAt(x) { return this.from + (x - this.left) / this.width * (this.to - this.from); }
		xOf(ns) { return this.left + (ns - this.from) / (this.to - this.from) * this.width; }

		// For each state, its share of each pixel: so that a crowd of short stretches reads true.
		shares(row) {
			const { left, width } = this, shares = this.states.map(() => new Float32Array(width));
			const add = (state, from, to, share) => {
				const start = Math.max(0, this.xOf(from) - left), end = Math.min(width, this.xOf(to) - left);

				for (let x = Math.floor(start); x < end; x++)
					shares[state][x] += share * Math.max(0, Math.min(end, x + 1) - Math.max(start, x));
			};

			if (row.bins)
				row.bins.forEach((bins, state) => bins.forEach((part, i) =>
					part && add(state, i * this.binNs, (i + 1) * this.binNs, part / 100)));
			else
				row.list.forEach(({ state, start, end }) => add(state, start, end, 1));
			return shares;
		}

		// States are stacked, a pixel high at least. Setting pixels is far quicker than so many rectangles.
		strip(row, colours) {
			const { width } = this, image = new ImageData(width, BAR), pixels = new Uint32Array(image.data.buffer);
			const pixelOf = colour => new Uint32Array(Uint8Array.from(`${colour}ff`.match(/\w\w/g), hex => parseInt(hex, 16)).buffer)[0];
			const inks = this.states.map(name => pixelOf(colours[name])), shares = this.shares(row);
			const strip = new OffscreenCanvas(width, BAR);

			pixels.fill(pixelOf(colours.well));
			for (let x = 0; x < width; x++) {
				let left = 0, sum = 0, y = 0;

				for (const share of shares)
					left += share[x] > 0;
				for (let state = 0; left; state++) {
					if (!(shares[state][x] > 0))
						continue;
					sum += shares[state][x];
					for (const top = Math.min(Math.max(y + 1, Math.round(BAR * sum)), BAR - --left); y < top; y++)
						pixels[(BAR - 1 - y) * width + x] = inks[state];
				}
			}
			strip.getContext('2d').putImageData(image, 0, 0);
			return strip;
		}

		paintRow(context, row, colours) {
			const { left, width } = this;

			context.imageSmoothingEnabled = false;
			context.drawImage(this.strip(row, colours), left, row.top);
			for (const { start, end, label } of row.list) {
				const x = Math.max(left, this.xOf(start)), size = Math.min(left + width, this.xOf(end)) - x;

				if (row.bins && size > 0) {
					context.strokeStyle = colours.ink;
					context.strokeRect(x, row.top - 0.5, size, BAR + 1);
				} else if (label && size > 8) {
					context.fillStyle = colours.card;
					context.fillRect(x, row.top, 1, BAR);
					context.fillStyle = '#fff';
					if (size > visible(label).length * CHARACTER + 6)
						context.fillText(visible(label), x + 4, row.top + 10);
				}
			}
			context.fillStyle = colours.ink;
			context.fillText(visible(row.name) + (row.bins ? ' \u2248' : ''), 0, row.top + 10, left - 8);
		}

		paint() {
			const context = Canopy.context(this.canvas, this.height);
			const colours = Object.fromEntries([...this.states, 'well', 'ink', 'card', 'faint', 'line']
				.map(name => [name, style(name)]));

			this.left = Math.min(170, Math.round(this.canvas.clientWidth / 4));
			this.width = Math.max(1, this.canvas.clientWidth - this.left);
			context.font = `11px ${style('sans')}`;
			for (const { at, label } of Canopy.ticks(this.from, this.to, this.width / 110)) {
				context.fillStyle = colours.line;
				context.fillRect(Math.round(this.xOf(at)), 4, 1, this.height);
				context.fillStyle = colours.faint;
				context.fillText(label, this.xOf(at) + 4, 14);
			}
			context.font = `600 12px ${style('sans')}`;
			for (const { text, top } of this.headings)
				context.fillText(text, 0, top + 16);
			context.font = `11px ${style('mono')}`;
			for (const row of this.rows)
				this.paintRow(context, row, colours);
			context.fillStyle = colours.ink;
			for (const at of this.marked?.filter(ns => ns >= this.from) ?? [])
				context.fillRect(Math.round(this.xOf(at)), AXIS, 1, this.height);
		}

		describe({ x, y }) {
			const row = this.rows.find(({ top }) => y >= top - 2 && y < top + ROW - 2), at = this.timeAt(x);

			if (!row || x < this.left)
				return [];
			const [from, to] = [this.timeAt(x - 1), this.timeAt(x + 1)], bin = Math.floor(at / this.binNs);
			const found = row.list.filter(({ start, end }) => start <= to && end >= from)
				.sort((a, b) => (b.end - b.start) - (a.end - a.start)).slice(0, 3);

			return [
				element('b', {}, visible(row.name)), `at ${((this.host.startNs + at) / 1e9).toFixed(6)}`,
				...found.map(({ start, end, state, label }) =>
					`${this.states[state]} ${visible(label)} for ${duration(end - start)}`),
				...(row.bins ?? []).map((bins, state) => bins[bin] && `${this.states[state]}: ${bins[bin]}% of this bin`),
			];
		}
	};
}
