# SPDX-License-Identifier: GPL-2.0-or-later
# A store is reached over HTTPS only if its certificate is trusted.
# tier: full
# shellcheck shell=bash source=tests/cli/fleet-lib.sh
. "$ROOT/tests/cli/fleet-lib.sh"

need openssl ss
openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=store \
	-addext subjectAltName=IP:127.0.0.1 2>/dev/null
clickhouse_pick_ports
port=${CLICKHOUSE_PORTS[0]}
CLICKHOUSE_SETTINGS=("<https_port>$port</https_port><openSSL><server>
	<certificateFile>$SCRATCH/cert.pem</certificateFile><privateKeyFile>$SCRATCH/key.pem</privateKeyFile>
	<verificationMode>none</verificationMode></server></openSSL>")
clickhouse_start

echo 'app;a 3' >app.folded
expect_failure 1 certificate "$CANOPY" push app.folded --service app --store "https://127.0.0.1:$port"
"$CANOPY" push app.folded --service app --store "https://127.0.0.1:$port" --ca-file cert.pem
"$CANOPY" fleet flame --store "$CLICKHOUSE_URL" --folded | diff app.folded -
pass
