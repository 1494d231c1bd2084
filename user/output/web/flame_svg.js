// SPDX-License-Identifier: GPL-2.0-or-later
// Zoom and search for the standalone SVG, which is a whole picture without them.
'use strict';
{
	const MARGIN = 16, WIDTH = 1168, CHARACTER = 6.7, SLACK = 3e-7;
	const all = document.getElementById('frames');
	const button = document.getElementById('search');
	const frames = [...all.children].map(group => {
		const [left, width, depth] = group.dataset.at.split(' ').map(Number);
		const title = group.firstChild.textContent;
		const rects = [...group.querySelectorAll('rect')];
		const parts = rects.map(rect => rect.getAttribute('width') / rects[0].getAttribute('width'));

		return { group, left, width, depth, title, rects, parts,
			 name: title.slice(0, title.lastIndexOf(' (')) };
	});

	const place = (frame, x, width) => {
		const room = Math.floor((width - 6) / CHARACTER), letters = [...frame.name];
		const text = frame.group.lastChild;

		frame.rects.forEach((rect, i) => {
			rect.setAttribute('x', x + width * (1 - frame.parts[i]));
			rect.setAttribute('width', width * frame.parts[i]);
		});
		text.setAttribute('x', x + 4);
		text.textContent = room < 3 ? '' : letters.length <= room ? frame.name :
			letters.slice(0, room - 1).join('') + '\u2026';
	};

	const holds = (outer, inner) => outer.depth <= inner.depth &&
		outer.left <= inner.left + SLACK &&
		outer.left + outer.width >= inner.left + inner.width - SLACK;

	const zoom = focus => {
		for (const frame of frames) {
			const inside = holds(focus, frame), caller = !inside && holds(frame, focus);

			frame.group.style.display = inside || caller ? '' : 'none';
			frame.group.classList.toggle('caller', caller);
			if (caller)
				place(frame, MARGIN, WIDTH);
			else if (inside)
				place(frame, MARGIN + (frame.left - focus.left) / focus.width * WIDTH,
				      frame.width / focus.width * WIDTH);
		}
	};

	const search = text => {
		let matches = name => name.includes(text), share = 0, covered = 0;

		try {
			const pattern = new RegExp(text);

			matches = name => pattern.test(name) || name.includes(text);
		} catch {
			// Not a pattern, so it is looked for as it stands.
		}
		for (const frame of frames) {
			const match = text !== '' && frame.depth > 0 && matches(frame.name);

			frame.group.classList.toggle('match', match);
			if (match && frame.left >= covered - SLACK) {
				share += frame.width;
				covered = frame.left + frame.width;
			}
		}
		all.classList.toggle('searching', text !== '');
		button.textContent = text ? `${text}: ${(100 * share).toFixed(1)}% of the width` : 'Search';
	};

	for (const frame of frames) {
		frame.group.onclick = () => zoom(frame);
		frame.group.onmouseenter = () => {
			document.getElementById('details').textContent = frame.title;
		};
	}
	button.onclick = () => search(prompt('Text or regular expression') ?? '');
	search('');
}
