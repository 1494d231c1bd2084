# SPDX-License-Identifier: GPL-2.0-or-later
# Every assertion accepts what is true and stops a test at what is not.
# shellcheck shell=bash source=tests/cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

printf '{"n":1}\n{"n":2}\n' >lines
: >empty
while read -r expected check; do
	got=bad
	bash -c ". \"\$ROOT/tests/cli/lib.sh\"; $check; pass" >out 2>&1 && got=good
	[[ $got == "$expected" ]] || fail "'$check' came out $got: $(<out)"
done <<'EOF'
good assert true; refute false
bad assert false
bad refute true
bad false | true
good assert_eq 'a b' 'a b'
bad assert_eq ab 'a*'
good assert_ge 10 9; assert_le 9 10; assert_ge 2.5 2.5
bad assert_ge 9 10
bad assert_le 10 9
bad assert_le '' 9
bad assert_ge null 0
good assert_within 110 100 10; assert_within 90 100 10
bad assert_within 111 100 10
bad assert_within 89 100 10
good assert_match abc '^a.c$'; assert_grep '"n":2' lines
bad assert_match abc '^b'
bad assert_grep 3 lines
good assert_jq '.n > 0' lines; assert_jq -s 'length == 2' lines
bad assert_jq '.n > 1' lines
bad assert_jq .n lines
bad assert_jq true empty
good expect_failure 2 'No such' ls missing
bad expect_failure 1 'No such' ls missing
bad expect_failure 2 denied ls missing
good (sleep 0.2; touch late) & wait_until 30 test -e late
bad wait_until 0 false
EOF
pass
