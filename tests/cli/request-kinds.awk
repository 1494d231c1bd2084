# SPDX-License-Identifier: GPL-2.0-or-later
# Prints `count` requests of three kinds as Zipkin's JSON lines. Their names hold
# ids, their repeats vary, and their parallel calls finish in either order. One
# in 97 is slow, by `delay` microseconds in its first call, and is labelled so.

function span(id, parent, name, start, time, more) {
	printf "{\"traceId\":\"%016x\",\"id\":\"%x\",\"name\":\"%s\",\"timestamp\":%.0f,\"duration\":%d",
		i, id, name, start, time
	printf ",\"localEndpoint\":{\"serviceName\":\"shop\"}%s%s}\n",
		parent ? ",\"parentId\":\"1\"" : "", more
}

function about(time) {
	return int(time * (0.8 + 0.4 * rand()))
}

function call(name, time) {
	span(++id, 1, name, now, time)
	now += time + 10
}

BEGIN {
	srand(seed)
	for (i = 1; i <= count; i++) {
		start = 1700000000000000 + i * 100000
		now = start + 50
		id = 1
		slow = i % 97 ? 0 : delay
		if (i % 3 == 0) {
			name = sprintf("GET /user/%d/cart", i)
			call("auth", about(2000) + slow)
			for (n = 1 + int(4 * rand()); n; n--)
				call(sprintf("SELECT shard%d", 64 * rand()), about(200))
		} else if (i % 3 == 1) {
			name = sprintf("GET /user/%08x-%04x-4bcd-abcd-%012x/cart", i, 65535 * rand(), i)
			call("session", about(500) + slow)
			left = about(1000)
			right = about(1000)
			span(++id, 1, "price", now, left)
			span(++id, 1, "stock", now, right)
			now += left > right ? left : right
		} else {
			name = "POST /order?n=" i
			call("INSERT", about(8000) + slow)
		}
		span(1, 0, name, start, now - start + 50, slow ? ",\"tags\":{\"planted\":\"yes\"}" : "")
	}
}
