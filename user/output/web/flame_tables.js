// SPDX-License-Identifier: GPL-2.0-or-later
// The figures under a flame graph. Clicking a row looks for that function in the graph.
'use strict';
{
	const { element, percent, signed } = Canopy;
	const ROWS = 15;
	const table = (headings, rows) => element('table', {},
		element('thead', {}, element('tr', {}, headings.map((text, i) => element(i ? 'th' : 'th.name', {}, text)))),
		element('tbody', {}, rows));
	const row = (name, shown, find, ...cells) => element('tr', { onclick: () => find(name) },
		element('td.name', { title: shown }, shown), cells);

	Canopy.flameFunctions = (model, focus, order, find) => {
		const whole = model.root.total.after;
		const rows = model.functions(focus)
			.filter(({ frame, self }) => self.after || (frame.kind !== 'process' && frame.kind !== 'note'))
			.sort((a, b) => b[order].after - a[order].after || b.total.after - a.total.after).slice(0, ROWS);
		const cells = sum => !sum.after ? [0, 1, 2].map(() => element('td', {})) : [
			element('td.faint', {}, model.amount(sum.after)),
			element('td', {}, percent(sum.after / whole)),
			element('td.faint', {}, model.error(sum) ? `\u00b1 ${percent(model.error(sum))}` : ''),
		];
		const bar = found => element('td', {}, element('div.flame-bar', {},
			element('div', { style: { width: `${100 * found[order].after / rows[0][order].after}%` } })));

		return table(['Function', '', '', 'Self', '', '', 'Total', ''], rows.map(found =>
			row(found.frame.name, found.frame.name + (found.frame.kind === 'kernel' ? ' [k]' : ''), find,
				bar(found), ...cells(found.self), ...cells(found.total))));
	};

	const changeRow = (change, find) => {
		const format = change.unit === 'share' ? percent : change.unit.startsWith('ns') ? Canopy.duration : Canopy.number;
		const name = Canopy.visible(change.name), size = change.change;
		const tone = !change.significant ? 'td.faint' : size > 0 ? 'td.more' : 'td.less';

		return row(name, change.request ? `${name}, in ${Canopy.visible(change.request)}` : name, find,
			element('td.faint', {}, `${change.kind} ${change.measure}, ${change.unit.replace(/^ns/, 'time')}`),
			element('td', {}, format(change.before)),
			element('td', {}, format(change.after)),
			element(tone, {}, signed(size, format)),
			element('td.faint', {}, change.change_high === null ? '' : `\u00b1 ${format(change.change_high - size)}`),
			element(tone, {}, !change.before ? 'new' : !change.after ? 'gone' : signed(change.relative, percent)),
			element(tone, {}, !change.significant ? 'within noise' : size > 0 ? '\u25b2 rose' : '\u25bc fell'));
	};

	Canopy.flameChanges = (changes, find) => table(['What', 'Measure', 'Before', 'After', 'Change', '', 'By', ''],
		changes.filter((change, i) => change.significant || i < 8).map(change => changeRow(change, find)));
}
