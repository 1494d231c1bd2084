// SPDX-License-Identifier: GPL-2.0-or-later
// A flame graph in which two ranges of time, brushed on its heat map, give a differential one.
'use strict';
{
	const { element } = Canopy;

	Canopy.RangedFlame = class {
		constructor(data) {
			this.data = data;
			this.root = element('div', {});
			this.difference = element('div.difference', {});
			this.button = element('button.chip', { name: 'keep', disabled: '', onclick: () => this.keep() }, 'Compare with\u2026');
		}

		start() {
			this.flame = Canopy.flame(this.root, this.data, { selected: () => this.compare() });
			if (!this.flame.heat)
				return;
			this.flame.wholeButton.after(this.button);
			this.flame.heat.canvas.parentNode.after(this.difference);
		}

		chosen() {
			const { heat, model } = this.flame;

			return heat.range && { name: heat.describe(heat.range), cells: heat.range[1] - heat.range[0] + 1, weights: model.after };
		}

		keep() {
			this.kept = this.chosen();
			this.button.textContent = `Before: ${this.kept.name}. Drag over another range`;
		}

		compare() {
			const { data } = this, after = this.chosen();

			this.button.disabled = !after;
			this.difference.replaceChildren();
			if (!after) {
				this.kept = null;
				this.button.textContent = 'Compare with\u2026';
			}
			if (!this.kept)
				return;
			const scale = after.cells / this.kept.cells;

			this.paired = Canopy.flame(this.difference.appendChild(element('div', {})), {
				...data, heat: null, samples: 0, durationNs: 0, mergedBelow: 0,
				sides: [this.kept.name, after.name],
				notes: scale === 1 ? [] : ['The range before is scaled to the length of the one after.'],
				after: after.weights,
				before: this.kept.weights.map(weight => weight * scale),
				beforeQuantum: data.afterQuantum.map(quantum => quantum * scale),
			});
		}
	};
}
