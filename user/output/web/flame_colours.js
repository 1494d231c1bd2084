// SPDX-License-Identifier: GPL-2.0-or-later
// Colour schemes. Neighbours in a legend differ in lightness as well as in hue.
'use strict';
{
	const hash = text => {
		let value = 0;

		for (let i = 0; i < text.length; i++)
			value = Math.imul(value ^ text.charCodeAt(i), 0x5bd1e995) + 1;
		return ((value ^ value >>> 15) >>> 0) % 1000 / 1000;
	};

	// [hue, saturation, lightness on light paper], varied a little by name to show frames' edges.
	const shade = ([hue, saturation, lightness], name) => {
		const vary = name ? hash(name) - 0.5 : 0, light = lightness + 9 * vary;

		return Canopy.dark() ?
			`hsl(${hue + 12 * vary} ${saturation * 0.66}% ${(saturation < 50 ? 108 - light : Math.max(light - 37, 30))}%)` :
			`hsl(${hue + 18 * vary} ${saturation}% ${light}%)`;
	};

	const KINDS = {
		user: [35, 90, 71], kernel: [206, 74, 77], jit: [163, 52, 58], inlined: [163, 50, 81],
		process: [216, 14, 86], note: [265, 42, 85],
	};
	const LANGUAGES = { ...KINDS, java: KINDS.jit, 'c++': [50, 85, 76], native: [18, 85, 71] };

	const language = ({ name, kind }) => {
		if (kind !== 'user')
			return kind === 'jit' ? 'java' : kind;
		if (/^L?\w+(\/[\w$]+)+[:.]|^[a-z]\w*(\.\w+)+\.[A-Z]/.test(name))
			return 'java';
		return name.includes('::') ? 'c++' : 'native';
	};

	const classes = (label, palette, classify) => ({
		label,
		fill: node => shade(palette[classify(node.frame)], node.frame.name),
		legend: nodes => [...new Set([...new Set(nodes.map(node => node.frame))].map(classify))]
			.filter(key => key !== 'process' && key !== 'note').sort()
			.map(key => [shade(palette[key]), key]),
	});

	const warmth = part => Canopy.dark() ?
		`hsl(${part ? 28 : 216} ${part ? 25 + 50 * part : 12}% ${22 + 18 * part}%)` :
		`hsl(${part ? 42 - 18 * part : 216} ${part ? 90 : 14}% ${90 - 30 * part}%)`;

	Canopy.flameColours = {
		match: () => Canopy.dark() ? '#a23c8d' : '#ea96d6',
		plain: () => Canopy.dark() ? '#2e3642' : '#e5e7eb',
		change(grew, strong) {
			const [light, dark] = grew ? [['#fadbb9', '#f29a48'], ['#5f442a', '#ad580e']] :
				[['#c7e0f5', '#6fb1e6'], ['#29445f', '#1d6cb3']];

			return (Canopy.dark() ? dark : light)[+strong];
		},
		schemes: {
			kind: classes('Kernel, user and JIT', KINDS, frame => frame.kind),
			java: classes('Java, C++ and native', LANGUAGES, language),
			package: {
				label: 'Package or prefix',
				fill: ({ frame }) => shade([360 * hash(frame.name.match(/^.*(?=\/)|^_*[^_.:]*/)[0]), 60, 76]),
				legend: () => [],
			},
			self: {
				label: 'Self time',
				fill: (node, most) => warmth(Math.sqrt(node.self.after / most || 0)),
				legend: () => [[warmth(0), 'none of its own'], [warmth(0.4), 'some'], [warmth(1), 'the most']],
			},
		},
	};
}
