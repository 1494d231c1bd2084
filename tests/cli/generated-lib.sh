# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# generate REQUESTS FILE [CPUS [HOG_MS]]: a recording, of 8 CPUs. Each request has 102 events,
# among them 40 switches and two 4 KiB reads by a worker, and crosses TCP.
generate() {
	[[ -x generator ]] || link_with_reader generator bench/explain-generate.c
	./generator "$1" "${@:3}" >"$2"
}

# odd_spans FILE: one Zipkin request of 1 ms, whose name is $odd.
odd=$'=a\'); DROP TABLE spans; --"</script>\n\e[31m'
odd_spans() {
	jq -n --arg name "$odd" '[{traceId: "0a", id: "01", name: $name, timestamp: 1700000000000001,
		duration: 1000, localEndpoint: {serviceName: "shop"}, tags: {($name): $name}}]' >"$1"
}
