// SPDX-License-Identifier: GPL-2.0-or-later
// The analyses' tables, whose cells come as words, and small parts that the sections share.
'use strict';
{
	const { element, visible, number } = Canopy;
	const lines = text => text.split('\n').map(visible).join('\n');
	const words = cell => cell === null ? '\u2013' : visible(cell);

	const headings = columns => {
		const groups = [];

		for (const { group } of columns) {
			if (groups.length && groups.at(-1).group === group)
				groups.at(-1).span++;
			else
				groups.push({ group, span: 1 });
		}
		return element('thead', {},
			columns.some(column => column.group) && element('tr', {}, groups.map(({ group, span }) =>
				element(group ? 'th.group' : 'th', { colspan: span }, group))),
			element('tr', {}, columns.map(column => element(`th.${column.kind}`, {}, column.title))));
	};

	// A row is its index, then its cells. Each is a tbody, with whatever goes below it.
	const grid = table => {
		const beside = table.columns.filter(column => column.kind !== 'below');
		const below = cell => (cell?.rows?.length || cell?.length > 0) && element('tr', {},
			element('td.below', { colspan: beside.length || 1 }, cell.rows ? grid(cell) : lines(cell)));

		return element('table', {}, !!table.headed && headings(beside), table.rows.map(([index, ...cells]) =>
			element('tbody', { 'data-row': index },
				element('tr', {}, cells.map((cell, i) =>
					table.columns[i].kind !== 'below' && element(`td.${table.columns[i].kind}`, {}, words(cell)))),
				cells.map((cell, i) => table.columns[i].kind === 'below' && below(cell)))));
	};

	const cards = table => element('div', {}, table.rows.map(([index, ...cells]) =>
		element('div.pairs', { 'data-row': index }, cells.map((cell, i) => !cell?.rows &&
			element(cell?.length > 24 ? 'div.long' : 'div', {}, element('span.faint', {}, table.columns[i].title), words(cell))))));

	Canopy.table = table => {
		const body = table.cards ? cards(table) : grid(table);
		const rows = [...body.children].filter(child => child.dataset.row);
		const shown = Math.min(table.shown || 20, table.cards ? 1 : 20, rows.length);
		const show = all => rows.forEach((row, i) => { row.hidden = !all && i >= shown; });
		const most = rows.length < table.total ? `${rows.length} of ${number(table.total)}` : `all ${rows.length}`;

		show(false);
		return element('div.card', { 'data-table': table.name },
			(table.title || shown < table.total) && element('div.row', {}, element('h3', {}, table.title),
				shown < table.total && Canopy.toggle('button.chip.last', 'all', `Show ${most}`, false, show)),
			element('div.scrolls', {}, body));
	};

	Canopy.facts = ({ columns, rows: [[, ...cells] = []] }) => element('div.row.facts', {}, cells.map((cell, i) =>
		columns[i].title && typeof cell === 'string' &&
			element('span', {}, element('span.faint', {}, `${columns[i].title} `), visible(cell))));

	// A table of [heading, ...] and rows of cells, whose first column is a name.
	Canopy.namedRows = (heading, rows) => element('table', {},
		element('thead', {}, element('tr', {}, heading.map((text, i) => element(i ? 'th' : 'th.name', {}, text)))),
		element('tbody', {}, rows.map(row =>
			element('tr', {}, row.map((cell, i) => element(i ? 'td' : 'td.name', {}, cell))))));

	Canopy.swatch = name => element(`i.swatch.${name}`, { style: { backgroundColor: `var(--${name})` } });
	Canopy.legend = (names, ...more) => element('div.row.legend', {},
		names.map(name => element('span', {}, Canopy.swatch(name), name)), more);

	// Round times from `from` to `to`, about `count` of them, each with a label that tells it from the next.
	Canopy.ticks = (from, to, count) => {
		const rough = Math.max(1, (to - from) / Math.max(1, count)), power = 10 ** Math.floor(Math.log10(rough));
		const step = power * [1, 2, 5, 10].find(factor => power * factor >= rough);
		const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, '\u00b5s']].find(([least]) => to >= least) ?? [1, 'ns'];
		const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)), ticks = [];

		for (let i = Math.ceil(from / step); i * step <= to; i++)
			ticks.push({ at: i * step, label: i ? `${(i * step / size).toFixed(digits)} ${unit}` : '0' });
		return ticks;
	};

	// Calls moved(start, now) while the pointer drags over the canvas, and done(start, end) after.
	Canopy.drags = (canvas, { hover, moved, done }) => {
		const point = event => {
			const box = canvas.getBoundingClientRect();

			return { x: event.clientX - box.left, y: event.clientY - box.top };
		};
		let start = null;

		canvas.onpointerdown = event => {
			start = event.button ? null : point(event);
			canvas.setPointerCapture(event.pointerId);
			Canopy.tip(event);
		};
		canvas.onpointermove = event => start ? moved(start, point(event)) : Canopy.tip(event, ...hover(point(event)));
		canvas.onpointerup = canvas.onpointercancel = event => {
			if (start)
				done(start, event.type === 'pointerup' ? point(event) : start);
			start = null;
		};
		canvas.onpointerleave = event => Canopy.tip(event);
	};
}
