# SPDX-License-Identifier: GPL-2.0-or-later
# Flame graphs in a real browser: zoom, search, filters, the heat map, differences, odd names.
# timeout: 120
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"
# shellcheck source=tests/cli/browser-lib.sh
. "$ROOT/tests/cli/browser-lib.sh"

# box NAME [GRAPH]: an expression for where the frame is drawn.
box() {
	echo "flame.graphs[${2:-0}].boxes.find(box => box.node.frame.name === '$1')"
}

# point CANVAS BOX: the middle of the box's top edge, just inside it.
point() {
	browser_get "((at, box) => \`\${at.x + box.x + box.width / 2} \${at.y + box.y + Math.min(box.height ?? 9, 9) / 2}\`)(
		$1.getBoundingClientRect(), $2)"
}

frame() {
	point 'flame.graphs[0].canvas' "$(box "$1")"
}

# width NAME [GRAPH]: in whole percent of the graph.
width() {
	browser_get "Math.round(100 * ($(box "$@")?.width ?? 0) / flame.graphs[0].canvas.clientWidth)"
}

# paint NAME PART: the colour that far along the frame's top edge.
paint() {
	browser_get "(box => {
		const [red, , blue] = flame.graphs[0].canvas.getContext('2d').getImageData(box.x + $2 * box.width, box.y + 1, 1, 1).data;
		return red - blue > 40 ? 'orange' : blue - red > 40 ? 'blue' : 'grey' })($(box "$1"))"
}

count() {
	browser_get "flame.graphs[0].boxes.filter(box => box.node.frame.name.includes('$1')).length"
}

awk -v seconds=10 -v hz=1000 -f "$ROOT/tests/cli/planted-perf.awk" >server.perf
"$CANOPY" flame server.perf --drop '^write$' -o server.html
refute grep -qE '(src|href)=|https?://' server.html
browser_start
browser_open server.html
browser_shot flame
assert_eq "$(width parse) $(width collect)" '32 20'

browser_hover "$(frame parse)"
assert_match "$(browser_text .tip)" '^parseTotal: 3.2 s, 32.0% ± 0.91%Self: 3.2 s'
browser_click_at "$(frame reply)"
assert_eq "$(width reply) $(width checksum) $(width parse)" '100 25 0' 'widths after a zoom'
assert_match "$(browser_text '.flame-functions tbody tr')" '^tcp_sendmsg \[k\]2.4 s24.0%'
browser_type '.flame-graphs canvas' "$ARROW_UP"
assert_eq "$(width sys_write)" 100
browser_click '[name=reset]'
assert_eq "$(width reply)" 32

# A stack counts once, however many of its frames match.
browser_type .flame-search 'mark|checksum'
assert_match "$(browser_text .flame-matched)" '^Matched 28.0% ± 0.88%'
browser_shot flame-search
browser_type .flame-search "$ESCAPE"
assert_eq "$(browser_text .flame-matched)" ''

assert_eq "$(count Lambda) $(count mark) $(count write)" '2 3 1'
browser_click '[name=merge]'
browser_click '[name=recursion]'
browser_click '[name=rule]'
assert_eq "$(count Lambda) $(count mark) $(count write)" '1 1 2' 'frames after the switches'
browser_type '[name=drop]' "^serve\$$ENTER"
assert_eq "$(width serve) $(width parse)" '0 32'
browser_click '[name=reversed]'
assert_eq "$(browser_get 'flame.model.root.children.map(node => node.frame.name).join()')" \
	checksum,mark,parse,render,tcp_sendmsg
browser_click '[name=reversed]'
assert_eq "$(paint parse 0.5) $(paint tcp_sendmsg 0.5)" 'orange blue'
browser_click 'option[value=self]'
assert_eq "$(paint parse 0.5) $(paint reply 0.5)" 'orange grey'
browser_click 'option[value=kind]'

# From 3 s to 6 s: one second of the server, then two of the collector.
browser_drag "$(point flame.heat.canvas 'flame.heat.box(150)')" "$(point flame.heat.canvas 'flame.heat.box(299)')"
assert_eq "$(browser_text .flame-range)" '3.00 to 6.00 s'
assert_eq "$(width collect) $(width parse)" '67 13' 'widths in the range'
browser_click '[name=theme]'
browser_shot flame-range-dark
browser_click '[name=whole-time]'
assert_eq "$(width collect)" 20
browser_assert_quiet

printf 'app;main;%s\n' 'steady 4000' 'grew 1000' 'vanished 2000' 'shrank 3000' >before.folded
printf 'app;main;%s\n' 'steady 4000' 'grew 4000' 'appeared 500' 'shrank 1500' >after.folded
"$CANOPY" diff before.folded after.folded -o diff.html >/dev/null
browser_open diff.html
browser_shot diff
assert_eq "$(width vanished) $(width appeared) $(width grew)" '15 4 30'
assert_eq "$(paint grew 0.2) $(paint grew 0.3) $(paint shrank 0.45) $(paint shrank 0.55) $(paint steady 0.9) $(paint vanished 0.1)" \
	'grey orange grey blue grey blue' 'what is painted'
assert_match "$(browser_text 'tbody tr')" '^grew.*10.0%40.0%\+30.0%.*rose'
browser_click '[name=before]'
assert_eq "$(width vanished) $(width appeared)" '20 0'
browser_click '[name=after]'
assert_eq "$(width vanished) $(width appeared)" '0 5'
browser_click '[name=beside]'
browser_shot diff-beside
browser_click_at "$(frame grew)"
assert_eq "$(width grew 0) $(width grew 1) $(width steady 1)" '25 100 0' 'widths after a linked zoom'
browser_click 'option[value=kind]'
assert_eq "$(paint grew 0.1)" orange
browser_assert_quiet

odd='</script><img src=x onerror="window.broken=1"><!--{{title}}]]>&amp'
printf '%s;\033[31m\377\342\200\256x 5\nother;leaf 5\n' "$odd" >odd.folded
"$CANOPY" flame odd.folded --title "$odd" -o odd.html
browser_open odd.html
assert_eq "$(browser_text h1)" "$odd"
assert_eq "$(browser_get 'flame.model.root.children[0].frame.name')" "$odd"
assert_eq "$(browser_get '[window.broken, document.images.length]')" '[null,0]'
assert_match "$(browser_text .flame-functions)" '\\u001b\[31m\\xff\\u202ex'
browser_assert_quiet

"$CANOPY" flame server.perf -o server.svg
browser_open server.svg
browser_shot flame-svg
rect="[...document.querySelectorAll('#frames g')].find(g => g.firstChild.textContent.startsWith('reply (')).children[1]"
browser_click_at "$(point document.documentElement "$rect.getBoundingClientRect()")"
assert_eq "$(browser_get "Math.round($rect.getAttribute('width'))")" 1168
browser_click '#search'
browser_answer 'mark|checksum'
assert_eq "$(browser_text '#search')" 'mark|checksum: 28.0% of the width'
"$CANOPY" diff before.folded after.folded -o diff.svg >/dev/null
browser_prefer dark
browser_open diff.svg
browser_shot diff-svg
assert_match "$(browser_text '.gone title')" '^vanished .*gone'
browser_assert_quiet
pass
