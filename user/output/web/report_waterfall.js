// SPDX-License-Identifier: GPL-2.0-or-later
// One request at a time: its critical path, and its spans with their parts of that path.
'use strict';
{
	const { element, duration, number, percent, visible } = Canopy;
	const LABELLED_SHARE = 0.11, DEEPEST = 12;

	const place = ({ cause, where, operation, culprit, via, detail }) => visible([
		[where, operation].filter(Boolean).join(': '), detail, via && `via ${via}`,
		culprit && culprit !== where && `${cause.startsWith('disk') ? 'busy with I/O of' : 'behind'} ${culprit}`,
	].filter(Boolean).join(', ') || cause);

	// Children follow their parents, in order of their starts.
	const outline = (spans, parent = null, depth = 0) => spans.filter(span => span.parent === parent)
		.sort((a, b) => a.offset_ns - b.offset_ns)
		.flatMap(span => [{ ...span, depth }, ...outline(spans, span.index, depth + 1)]);

	const draw = request => {
		const from = Math.min(...request.spans.map(span => span.offset_ns));
		const length = Math.max(...request.spans.map(span => span.offset_ns + span.duration_ns)) - from || 1;
		const at = ({ offset_ns: offset, duration_ns: ns }) =>
			({ left: `${100 * (offset - from) / length}%`, width: `${100 * ns / length}%` });
		const piece = (segment, labelled) => element(`i.${segment.cause}`, {
			style: { ...at(segment), backgroundColor: `var(--${segment.cause})` },
			onpointermove: event => Canopy.tip(event, element('b', {}, `${segment.cause}, ${duration(segment.duration_ns)}`),
				segment.count > 1 ? `${number(segment.count)} short segments` : place(segment)),
			onpointerleave: event => Canopy.tip(event),
		}, labelled && segment.duration_ns > LABELLED_SHARE * length && element('span', {}, segment.cause));
		const line = span => {
			const name = visible(`${span.name}${span.failed ? ' (failed)' : ''}`);

			return element('div.fall', {},
				element('span', { title: name, style: { paddingLeft: `${10 * Math.min(span.depth, DEEPEST)}px` } },
					name, ' ', element('span.faint', {}, visible(span.service))),
				element('div.track', {}, element('i.extent', { style: at(span) }),
					request.segments.filter(segment => segment.span === span.index).map(segment => piece(segment))),
				element('span', {}, duration(span.duration_ns)));
		};

		return [
			element('div.fall', {}, element('span.faint', {}, visible(request.id)),
				element('div.track.axis', {}, Canopy.ticks(0, (from + length) * 0.95, 8).map(tick =>
					element('span', { style: { left: at({ offset_ns: tick.at }).left } }, tick.label))),
				element('span', {})),
			element('div.fall.path', {}, element('b', {}, 'critical path'),
				element('div.track', {}, request.segments.map(segment => piece(segment, true))),
				element('b', {}, `${request.partial ? '\u2265 ' : ''}${duration(request.duration_ns)}`)),
			element('div.spans', {}, outline(request.spans).map(line)),
			Canopy.legend([...new Set(request.segments.map(segment => segment.cause))],
				request.span_count > request.spans.length &&
					element('span.last', {}, `the longest ${request.spans.length} of ${number(request.span_count)} spans`)),
			Canopy.namedRows(['most of the path', 'cause', 'time', 'share'], request.causes.map(cause => [
				[Canopy.swatch(cause.cause), place(cause)], cause.cause, duration(cause.total_ns),
				percent(cause.total_ns / (request.duration_ns || 1))])),
		];
	};

	Canopy.Waterfall = class {
		constructor(requests) {
			this.requests = requests;
			this.body = element('div', {});
			this.choice = element('select', { 'aria-label': 'Request', onchange: () => this.show(this.choice.value) },
				requests.map(({ name, duration_ns: ns, why }, value) =>
					element('option', { value }, `${duration(ns)}: ${visible(name).slice(0, 80)} (${why})`)));
			this.root = element('div.card.waterfall', { 'data-table': 'waterfalls' },
				element('div.row', {}, element('h3', {}, 'One request'), this.choice), this.body);
		}

		start() {
			this.show(0);
		}

		show(index) {
			this.choice.value = index;
			this.body.replaceChildren(...draw(this.requests[index]));
		}
	};
}
