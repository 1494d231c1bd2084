# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Assertions for every kind of shell test. A test stops at the first command
# that fails, and passes only if it reaches "pass".
set -Eeuo pipefail

deferred=()

# The line of the test itself that is running, however deep in helpers we are.
test_line() {
	echo "${BASH_SOURCE[-1]##*/}:${BASH_LINENO[-2]}"
}

run_deferred() {
	local command

	trap - ERR
	for command in "${deferred[@]}"; do
		eval "$command" || true
	done
}

trap 'echo "status $? at $(test_line) from: $BASH_COMMAND" >&2' ERR
trap run_deferred EXIT
trap 'exit 143' TERM

pass() {
	echo
	echo TEST-PASSED
	exit 0
}

# skip REASON
skip() {
	echo
	echo "TEST-SKIPPED $*"
	exit 0
}

# fail MESSAGE. The word fails the test even from a subshell or a pipeline.
fail() {
	printf '\nTEST-FAILED %s: %s\n' "$(test_line)" "$*" >&2
	exit 1
}

# defer COMMAND...: runs it when the test ends, last first.
defer() {
	deferred=("${*@Q}" "${deferred[@]}")
}

# assert COMMAND...
assert() {
	"$@" || fail "not true: $*"
}

# refute COMMAND... A bare "! COMMAND" would never stop a test.
refute() {
	if "$@"; then
		fail "should be false: $*"
	fi
}

# assert_eq ACTUAL EXPECTED [WHAT]
assert_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value} is '$1', not '$2'"
}

# assert_match TEXT REGEX [WHAT]
assert_match() {
	[[ $1 =~ $2 ]] || fail "${3:-text} does not match /$2/: '${1:0:2000}'"
}

# assert_grep REGEX FILE
assert_grep() {
	grep -aqE -- "$1" "$2" || fail "no /$1/ in $2, which starts: $(head -c 2000 "$2")"
}

# holds CONDITION NUMBER...: evaluates an awk condition on a, b and c.
holds() {
	local number

	for number in "${@:2}"; do
		[[ $number =~ ^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$ ]] || fail "'$number' is not a number"
	done
	awk -v a="$2" -v b="$3" -v c="${4:-0}" "BEGIN { exit !($1) }"
}

# assert_ge ACTUAL LEAST [WHAT]
assert_ge() {
	holds 'a >= b' "$1" "$2" || fail "${3:-value} is $1, less than $2"
}

# assert_le ACTUAL MOST [WHAT]
assert_le() {
	holds 'a <= b' "$1" "$2" || fail "${3:-value} is $1, more than $2"
}

# assert_within ACTUAL EXPECTED PERCENT [WHAT]
assert_within() {
	holds '((a - b) * 100) ^ 2 <= (b * c) ^ 2' "$1" "$2" "$3" ||
		fail "${4:-value} is $1, not within $3% of $2"
}

# assert_jq [JQ OPTION...] FILTER FILE: the filter gives true, and nothing else.
# Give -s for JSON lines.
assert_jq() {
	local result

	result=$(jq -c "$@") || fail "jq failed: $*"
	[[ ! $result =~ ^true([[:space:]]true)*$ ]] || return 0
	echo "jq $*" >&2
	echo "the input starts: $(head -c 2000 "${!#}" 2>/dev/null | tr -s ' \n' ' ')" >&2
	fail "$(awk '$0 != "true" && n++ < 10 { printf "result %d is \047%.200s\047, ", NR, $0 }
		END { printf "of the %d that jq gave", NR }' <<<"$result")"
}

# expect_failure STATUS REGEX COMMAND...: it exits so, with that on stderr.
expect_failure() {
	local message status=0

	message=$(trap - ERR && "${@:3}" 2>&1 >/dev/null) || status=$?
	assert_eq "$status" "$1" "the status of '${*:3}' (which said '$message')"
	assert_match "$message" "$2" "the message of '${*:3}'"
}

# wait_until SECONDS COMMAND...
wait_until() {
	local deadline=$((SECONDS + $1 * ${CANOPY_TIME_FACTOR:-1}))

	until "${@:2}"; do
		((SECONDS <= deadline)) || fail "still false after $1 s: ${*:2}"
		sleep 0.1
	done
}

# need COMMAND...: skips the test unless these programs are installed.
need() {
	local program

	for program; do
		command -v "$program" >/dev/null || skip "$program is not installed"
	done
}

need_corpus() {
	[[ -d ${CANOPY_CORPUS:-} ]] || skip "CANOPY_CORPUS names no directory"
}
