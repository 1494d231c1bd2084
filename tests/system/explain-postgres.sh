# SPDX-License-Identifier: GPL-2.0-or-later
# Stock PostgreSQL: a query waits for a table that a sleeping transaction has locked.
# tier: full
# kernels: 6.12
# timeout: 300
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
need "$programs/initdb" "$programs/psql" setpriv

cat >inside.sh <<'END'
. "$ROOT/tests/guest/explain-lib.sh"
PATH=$1:$PATH
mkdir -m 777 /tmp/work
cd /tmp/work
as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups)
sql=(psql -h 127.0.0.1 -U nobody -d postgres -qAt)

"${as_nobody[@]}" initdb -N -A trust --no-locale data >/dev/null
"${as_nobody[@]}" postgres -D data -k . -h 127.0.0.1 -c jit=off 2>log &
wait_until 60 grep -q 'ready to accept' log
"${sql[@]}" -c 'create table stock (count int)'
load_canopy events=none
mkfifo asker
"${sql[@]}" <asker >answers &
exec 3>asker
echo "select count(*) from stock; select 'ready';" >&3
wait_until 60 grep -q ready answers

begin_recording trace sched,socket
"${sql[@]}" -c 'begin' -c 'lock stock' -c '\! touch locked' -c 'select pg_sleep(4); commit' &
wait_until 60 test -e locked
printf '%s\n' '\timing on' 'select count(*) from stock;' >&3
wait_until 60 grep -q Time: answers
wait $!
end_recording
"$CANOPY" explain trace --port 5432 --slowest 2
"$CANOPY" explain trace --port 5432 --json >"$SHARE/explained.json"
awk '/Time:/ { printf "%.0f", $2 * 1e6 }' answers >"$SHARE/waited_ns"
END
guest --timeout 280 inside.sh "$programs"

# shellcheck disable=SC2016
assert_jq --argjson waited "$(<waited_ns)" '
	.requests[:2] | map(.segments | max_by(.duration_ns)) |
	(map(select(.via == null))[0]) as $holder | (map(select(.via))[0]) as $victim |
	$holder.cause == "timer", $victim.cause == "timer", $victim.culprit == $holder.where,
	($victim.culprit | startswith("postgres/")),
	($victim.duration_ns - $waited | fabs) <= $waited / 10' explained.json
pass
