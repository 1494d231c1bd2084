// SPDX-License-Identifier: GPL-2.0-or-later
// Canopy.flame(element, data) puts a flame graph and its controls in an element. A page
// may have any number. With { ownsPage: true }, "/" and Escape work anywhere in the page.
// The option selected() is called whenever a range of time has been chosen or cleared.
'use strict';
{
	const { element, choice, toggle, FlameModel, FlameCanvas, FlameHeat, flameColours } = Canopy;

	// Text is looked for as it stands, and also as a regular expression if it is one.
	const matcher = text => {
		try {
			const pattern = new RegExp(text, text === text.toLowerCase() ? 'i' : '');

			return name => name.includes(text) || pattern.test(name);
		} catch {
			return name => name.includes(text);
		}
	};

	class Flame {
		constructor(root, data, options) {
			const deep = data.depth.some(depth => depth > 30);

			this.data = data;
			this.selected = options.selected;
			this.model = new FlameModel(data);
			this.filters = { mergeGenerated: data.mergeGenerated, collapseRecursion: data.collapseRecursion };
			this.rules = new Set(data.rules);
			this.look = { scheme: data.sides ? 'change' : 'kind', downwards: deep, widths: 'both', hideNoise: false };
			this.order = 'self';
			this.heat = data.heat && new FlameHeat(this.model, range => this.select(range));
			this.graphs = [0, 1].map(() => new FlameCanvas(this.model, node => this.zoom(node), node => this.describe(node)));
			root.classList.add('flame');
			root.append(element('div', {}, this.summary(), this.heat && this.heatCard(), this.graphCard(), this.tableCard()));
			(options.ownsPage ? document : root).addEventListener('keydown', event => this.key(event));
			Canopy.whenStale(root, () => this.paint());
			this.merge();
		}

		summary() {
			const { data } = this;
			const notes = [
				...data.notes,
				data.mergedBelow && `To keep the page small, branches under ${(100 * data.mergedBelow).toPrecision(2)}% are merged as [smaller stacks].`,
			];

			this.facts = element('div.row.flame-facts', {});
			return [this.facts, ...notes.filter(Boolean).map(note => element('p.note', {}, Canopy.visible(note)))];
		}

		heatCard() {
			this.rangeText = element('span.faint.flame-range', {});
			this.wholeButton = element('button.chip.last', { name: 'whole-time', onclick: () => this.select(null) }, 'Show all');
			return element('section.card', {},
				element('div.row', {}, element('h2', {}, 'Over time'), this.rangeText, this.wholeButton), this.heat.canvas);
		}

		setLook(key) {
			return value => {
				this.look[key] = value;
				this.paint();
			};
		}

		setFilter(key) {
			return value => {
				this.filters[key] = value;
				this.merge();
			};
		}

		toolbar() {
			const schemes = { ...this.data.sides && { change: { label: 'What changed' } }, ...flameColours.schemes };

			this.searchBox = element('input.flame-search', {
				type: 'search', placeholder: 'Search: text or pattern  ( / )', 'aria-label': 'Search',
				oninput: () => this.search(),
			});
			this.matched = element('span.flame-matched', { 'aria-live': 'polite' });
			this.resetButton = element('button', { name: 'reset', onclick: () => this.zoom(this.model.root) }, 'Reset zoom');
			return element('div.row', {}, this.searchBox, this.matched, element('span.last', {}), this.resetButton,
				this.data.sides && choice('Widths', { before: 'Before', after: 'After', both: 'Both', beside: 'Side by side' },
					'both', this.setLook('widths')),
				toggle('button', 'reversed', 'Reversed', false, this.setFilter('reversed')),
				toggle('button', 'downwards', 'Root on top', this.look.downwards, this.setLook('downwards')),
				element('select', { name: 'scheme', 'aria-label': 'Colours', onchange: event => this.setLook('scheme')(event.target.value) },
					Object.entries(schemes).map(([value, { label }]) => element('option', { value }, label))));
		}

		ruleChip(name, label, rule) {
			return toggle('button.chip', name, label, this.rules.has(rule), on => {
				this.rules[on ? 'add' : 'delete'](rule);
				this.merge();
			});
		}

		framesWhere(test) {
			return this.data.names.flatMap((name, i) => test(name, FlameModel.KINDS[this.data.kinds[i]]) ? [i] : []);
		}

		kindChip(kind, label) {
			const frames = this.framesWhere((name, found) => found === kind);

			return frames.length > 0 && this.ruleChip(`hide-${kind}`, label, { action: 'drop', frames });
		}

		filterBar() {
			const { data, filters } = this;
			const label = ({ action, pattern }) => `${action[0].toUpperCase()}${action.slice(1)} ${Canopy.visible(pattern)}`;
			const dropBox = element('input', {
				name: 'drop', placeholder: 'Drop frames matching\u2026', 'aria-label': 'Drop frames matching',
				onkeydown: ({ key }) => {
					if (key !== 'Enter' || !dropBox.value)
						return;
					const rule = { action: 'drop', pattern: dropBox.value, frames: this.framesWhere(matcher(dropBox.value)) };

					this.rules.add(rule);
					dropBox.before(this.ruleChip('rule', label(rule), rule));
					dropBox.value = '';
					this.merge();
				},
			});

			return element('div.row.flame-filters', {},
				Object.keys(data.stable).length > 0 &&
					toggle('button.chip', 'merge', 'Merge generated names', filters.mergeGenerated, this.setFilter('mergeGenerated')),
				toggle('button.chip', 'recursion', 'Collapse recursion', filters.collapseRecursion, this.setFilter('collapseRecursion')),
				this.kindChip('process', 'Merge threads'), this.kindChip('kernel', 'Hide kernel'), this.kindChip('inlined', 'Hide inlined'),
				data.sides && toggle('button.chip', 'noise', 'Hide changes within noise', false, this.setLook('hideNoise')),
				data.rules.map(rule => this.ruleChip('rule', label(rule), rule)), dropBox);
		}

		graphCard() {
			this.panes = this.graphs.map((graph, i) => element('div', {},
				element('h2', {}, `${i ? 'After' : 'Before'}: ${Canopy.visible(this.data.sides?.[i] ?? '')}`), graph.canvas));
			this.legend = element('div.row.flame-legend', {});
			return element('section.card', {}, this.toolbar(), this.filterBar(), element('div.flame-graphs', {}, this.panes), this.legend);
		}

		tableCard() {
			const { changes, sides } = this.data;
			const sort = order => {
				this.order = order;
				this.list();
			};

			if (sides) {
				return changes && element('section.card', {}, element('div.row', {}, element('h2', {}, 'Changes'),
					element('span.faint', {}, 'most important first; margins allow for the number of comparisons')),
				Canopy.flameChanges(changes, name => this.find(name)));
			}
			this.table = element('div.flame-functions', {});
			return element('section.card', {}, element('div.row', {}, element('h2', {}, 'Functions'),
				element('span.faint', {}, 'in the zoomed frame, as shares of the whole graph, with 95% intervals'),
				element('span.last', {}), choice('Order', { self: 'By self', total: 'By total' }, 'self', sort)), this.table);
		}

		describe(node) {
			const { model } = this, own = this.filters.reversed ? 'Starts here' : 'Self';
			const figures = sum => model.paired ? model.change(sum) : `${model.amount(sum.after)}, ${model.share(sum)}`;

			return [
				element('b', {}, node.frame.name),
				`Total: ${figures(node.total)}`,
				node.self.before + node.self.after > 0 && `${own}: ${figures(node.self)}`,
				['kernel', 'jit', 'inlined'].includes(node.frame.kind) && element('div.faint', {}, node.frame.kind),
			];
		}

		key(event) {
			const { focus } = this, seen = nodes => nodes.filter(node => node.both > 0);
			const siblings = seen(focus.parent?.children ?? []), at = siblings.indexOf(focus);
			const widest = seen(focus.children).sort((a, b) => b.both - a.both)[0];
			const [up, down] = this.look.downwards ? [focus.parent, widest] : [widest, focus.parent];
			const moves = { ArrowUp: up, ArrowDown: down, ArrowLeft: siblings[at - 1], ArrowRight: siblings[at + 1] };

			if (event.key === 'Escape') {
				this.searchBox.value = '';
				this.focus = this.model.root;
				this.update();
			} else if (event.key === '/' && event.target.tagName !== 'INPUT') {
				event.preventDefault();
				this.searchBox.focus();
			} else if (event.key in moves && event.target.tagName === 'CANVAS') {
				event.preventDefault();
				this.zoom(moves[event.key] ?? focus);
			}
		}

		merge() {
			const path = FlameModel.path(this.focus);

			this.model.merge({ ...this.filters, rules: [...this.rules] });
			this.focus = this.model.find(path);
			this.update();
		}

		select(range) {
			this.heat.range = range;
			this.model.select(range);
			this.update();
			this.selected?.();
		}

		zoom(node) {
			this.focus = node;
			Canopy.tip();
			this.paint();
			this.list();
		}

		find(name) {
			this.searchBox.value = `^${name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}$`;
			this.search();
		}

		search() {
			const { model } = this, text = this.searchBox.value, matched = model.search(text ? matcher(text) : null);

			this.look.searching = text !== '';
			this.matched.textContent = !text ? '' : !matched.before && !matched.after ? 'No match' :
				`Matched ${model.paired ? model.change(matched) : model.share(matched)}`;
			this.heat?.count(this.look.searching);
			this.paint();
		}

		update() {
			const { data, model, heat } = this, { total } = model.root;
			const fact = (label, value) => value && element('span', {}, `${label} `, element('b', {}, Canopy.visible(value)));

			while (this.focus.parent && !this.focus.both)
				this.focus = this.focus.parent;
			this.facts.replaceChildren(...[
				fact('Before', data.sides?.[0]), fact('After', data.sides?.[1]), fact('Event', data.event),
				fact(heat?.range ? 'Selected' : 'Total', model.paired ? model.change(total) : model.amount(total.after)),
				fact('Samples', data.unit !== 'samples' && !heat?.range && data.samples && Canopy.number(data.samples)),
				fact('Recorded for', data.durationNs && Canopy.duration(data.durationNs)),
			].filter(Boolean));
			if (heat) {
				this.rangeText.textContent = heat.range ? heat.describe(heat.range) :
					'time runs up each column; drag to graph only a range';
				this.wholeButton.disabled = !heat.range;
			}
			this.search();
			this.list();
		}

		list() {
			this.table?.replaceChildren(Canopy.flameFunctions(this.model, this.focus, this.order, name => this.find(name)));
		}

		paintLegend() {
			const { scheme } = this.look, { change } = flameColours;
			const entries = scheme !== 'change' ? flameColours.schemes[scheme].legend(this.model.nodes) : [
				[change(true, true), 'grew itself'], [change(true, false), 'grew with its callees'],
				[change(false, true), 'shrank itself'], [change(false, false), 'shrank with its callees'],
			];

			this.legend.replaceChildren(
				...entries.flatMap(([background, text]) => [element('i', { style: { background } }), element('span', {}, text)]),
				element('span.last', {}, `${this.model.paired ? 'Struck-out frames are gone. ' : ''}Click a frame to zoom; Escape resets.`));
		}

		paint() {
			const { look, focus } = this, beside = look.widths === 'beside';
			const sides = beside ? ['before', 'after'] : [look.widths];
			const whole = Math.max(...sides.map(side => FlameCanvas.width(focus, side)));

			this.panes[1].hidden = this.panes[0].firstChild.hidden = !beside;
			const rows = Math.max(...sides.map((side, i) => this.graphs[i].layOut(focus, side, whole)));

			sides.forEach((side, i) => this.graphs[i].paint(rows, look));
			this.resetButton.disabled = !focus.parent;
			this.heat?.paint();
			this.paintLegend();
		}
	}

	Canopy.flame = (root, data, options = {}) => new Flame(root, data, options);
}
