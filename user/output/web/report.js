// SPDX-License-Identifier: GPL-2.0-or-later
// Canopy.report(nav, main, data) lays out what output/dossier_data.c wrote.
'use strict';
{
	const { element, duration, number, visible } = Canopy;

	const windowOf = host => element('dl.window', {}, [
		host.cpus && ['Host', `${visible(host.name) || '?'}, ${host.cpus} CPU${host.cpus === 1 ? '' : 's'}`],
		host.release && ['Kernel', visible(host.release)],
		host.wallMs && ['Began', `${new Date(host.wallMs).toISOString().slice(0, 19).replace('T', ' ')} UTC`],
		['Window', duration(host.durationNs) + (host.cpus ? ` from ${(host.startNs / 1e9).toFixed(3)}` : '')],
		[host.cpus ? 'Events' : 'Spans', number(host.events)],
		host.cpus && ['Lost', host.lost ? number(host.lost) : 'none', host.lost],
		host.gapNs && ['Scheduler not seen', duration(host.gapNs), true],
	].filter(Boolean).map(([term, value, alarming]) =>
		element('div', {}, element('dt', {}, term), element(alarming ? 'dd.more' : 'dd', {}, value))));

	// Amounts stand out, so that the list can be skimmed.
	const sentence = text => visible(text).split(/(\b\d[\d.,]* (?:ns|us|ms|s)\b|\b\d[\d.]*%)/)
		.map((part, i) => i % 2 ? element('b', {}, part) : part);

	class Report {
		constructor(nav, main, data) {
			this.data = data;
			this.parts = {};
			nav.append(...data.sections.map(section => element('a', { href: `#${section.id}` }, this.title(section))),
				Canopy.themeButton());
			main.append(...data.hosts.map(windowOf), this.findings(),
				...data.warnings.map(text => element('p.note', {}, visible(text))));
			for (const section of data.sections)
				this.add(main, section);
		}

		title({ id, title, host }) {
			const { hosts } = this.data;
			const { name } = hosts[host], shared = hosts.filter(other => other.name === name).length > 1;

			return hosts.length > 1 && id !== 'requests' ? `${title}: ${visible(name)}${shared ? ` (${host + 1})` : ''}` : title;
		}

		findings() {
			const { findings, sections } = this.data;
			const timeline = ({ host, stretch }) => stretch && sections.find(section => section.timelines && section.host === host);
			const item = finding => element(finding.grave ? 'li.grave' : 'li', {},
				element('span', {}, sentence(finding.text)),
				timeline(finding) && element('a', {
					href: `#${timeline(finding).id}`,
					onclick: () => this.parts[timeline(finding).id].timelines.show(...finding.stretch),
				}, 'Timeline \u2192'),
				element('a', { href: `#${finding.section}`, onclick: event => this.reveal(finding, event) },
					`${this.title(sections.find(({ id }) => id === finding.section))} \u2192`));

			return element('div.card', { id: 'findings', role: 'region', 'aria-label': 'Findings' }, findings.length ?
				element('ol', {}, findings.map(item)) : element('p.faint', {}, 'No delay was found in what was recorded.'));
		}

		reveal({ section, table, row }, event) {
			const card = document.querySelector(`#${section} [data-table="${table}"]`);
			const target = card?.querySelector(`.scrolls > * > [data-row="${row}"]`) ?? card;

			document.querySelector('.evidence')?.classList.remove('evidence');
			if (!target)
				return;
			event.preventDefault();
			if (table === 'waterfalls')
				this.parts[section].waterfall.show(row);
			else
				target.classList.add('evidence');
			target.hidden = false;
			target.scrollIntoView({ block: 'center' });
		}

		add(main, section) {
			const parts = this.parts[section.id] = {
				map: section.map && new Canopy.LatencyMap(section.map),
				waterfall: section.waterfalls?.length && new Canopy.Waterfall(section.waterfalls),
				timelines: section.timelines && new Canopy.Timelines(section.timelines, this.data.hosts[section.host]),
				flame: section.flame && new Canopy.RangedFlame(section.flame),
			};
			const drawn = Object.values(parts).filter(Boolean);

			main.append(element('section', { id: section.id }, element('h2', {}, this.title(section)),
				section.facts.map(Canopy.facts), section.notes.map(text => element('p.note', {}, visible(text))),
				drawn.map(part => part.root), element('div.tables', {}, section.tables.map(Canopy.table))));
			drawn.forEach(part => part.start());
		}
	}

	Canopy.report = (nav, main, data) => new Report(nav, main, data);
}
