// SPDX-License-Identifier: GPL-2.0-or-later
// cflags: -I/usr/include/libnl3 -lnl-genl-3 -lnl-3
/*
 * usage: fuzz_control SEED ROUNDS
 *
 * Sends the loaded module seeded netlink requests that are nearly right. Each
 * must be answered; one that is refused must change nothing; and a selection that
 * is taken must read back as one that means the same. Prints the counts as JSON.
 */
#include <err.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdbool.h>
#include <string.h>

#include <canopy/netlink.h>
#include <canopy/ring.h>

#define PICK(list) (list)[below(sizeof(list) / sizeof(*(list)))]

struct state {
	char events[CANOPY_EVENTS_MAX], standing[CANOPY_EVENTS_MAX];
	__u32 groups;
};

static struct nl_sock *sock;
static struct state replied;
static bool acknowledged;
static int family, device;

static size_t below(size_t limit)
{
	return random() % limit;
}

static int on_reply(struct nl_msg *reply, void *unused)
{
	struct nlattr *attributes[CANOPY_ATTR_END];

	if (genlmsg_parse(nlmsg_hdr(reply), 0, attributes, CANOPY_ATTR_END - 1, NULL))
		errx(1, "a reply is malformed");
	memset(&replied, 0, sizeof(replied));
	if (attributes[CANOPY_ATTR_ERROR])
		return NL_OK;
	nla_strlcpy(replied.events, attributes[CANOPY_ATTR_EVENTS], CANOPY_EVENTS_MAX);
	nla_strlcpy(replied.standing, attributes[CANOPY_ATTR_STANDING], CANOPY_EVENTS_MAX);
	replied.groups = nla_get_u32(attributes[CANOPY_ATTR_GROUPS]);
	return NL_OK;
}

static int on_acknowledgement(struct nl_msg *reply, void *unused)
{
	acknowledged = true;
	return NL_STOP;
}

static struct nl_msg *request(int command)
{
	struct nl_msg *message = nlmsg_alloc_size((size_t)8 * CANOPY_EVENTS_MAX);

	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, command, CANOPY_GENL_VERSION);
	return message;
}

/* Frees the message. */
static bool is_taken(struct nl_msg *message)
{
	int err = nl_send_auto(sock, message);

	nlmsg_free(message);
	acknowledged = false;
	while (err >= 0 && !acknowledged)
		err = nl_recvmsgs_default(sock);
	return acknowledged;
}

static struct state status(void)
{
	if (!is_taken(request(CANOPY_CMD_STATUS)))
		errx(1, "STATUS is refused");
	return replied;
}

static void put_events(struct nl_msg *message)
{
	/* Groups with few hooks: attaching is slow, and the parser is the target. */
	static const char *const good[] = { "log",
					    "mark",
					    " log ",
					    "sample:major-faults",
					    "sample:major-faults/7",
					    "kprobe:ksys_sync" };
	static const char *const odd[] = {
		"none",
		"",
		"kprobe",
		"kprobe:",
		"kprobe:%s%n",
		"kprobe:canopy:x",
		"kprobe:a:b:c",
		"kprobe:jiffies",
		"sample:",
		"sample:/",
		"sample:cycles/1",
		"sample:branches/999",
		"sample:major-faults/0",
		"sample:major-faults/-1",
		"sample:major-faults/18446744073709551616",
	};
	char text[2 * CANOPY_EVENTS_MAX] = "", *end = text;

	for (size_t count = 1 + (below(16) ? below(3) : below(100)); count--;)
		end = stpcpy(stpcpy(end, below(3) ? PICK(good) : PICK(odd)), count ? "," : "");
	if (!below(8)) {
		size_t more = below(text + sizeof(text) - 1 - end);

		end = (char *)memset(end, 'x', more) + more;
	}
	if (!below(4) && end > text)
		text[below(end - text)] = (char)random();
	nla_put(message, CANOPY_ATTR_EVENTS, (int)(end - text) + !!below(16), text);
}

static struct nl_msg *random_request(void)
{
	static const __u32 numbers[] = { 0,
					 1,
					 2,
					 7,
					 99,
					 CANOPY_SAMPLE_HZ_MAX + 1,
					 CANOPY_STACK_BYTES_MAX,
					 CANOPY_STACK_BYTES_MAX + 1,
					 INT32_MAX,
					 UINT32_MAX };
	int command = below(8) ? (below(2) ? CANOPY_CMD_ARM : CANOPY_CMD_SHARE) : (int)below(8);
	struct nl_msg *message = request(command);
	struct nlmsghdr *header = nlmsg_hdr(message);
	size_t size;

	if (below(8))
		put_events(message);
	if (command == CANOPY_CMD_SHARE && below(8))
		nla_put_u32(message, CANOPY_ATTR_FD, below(4) ? (__u32)device : PICK(numbers));
	while (!below(2)) {
		__u64 value = PICK(numbers);

		nla_put(message, below(2) ? CANOPY_ATTR_SAMPLE_HZ + (int)below(2) : (int)below(20),
			below(4) ? 4 : (int)below(9), &value);
	}
	/* Only the attributes are damaged: the header must still address this module. */
	size = header->nlmsg_len - NLMSG_HDRLEN - GENL_HDRLEN;
	if (size && !below(8))
		((char *)nlmsg_data(header))[GENL_HDRLEN + below(size)] = (char)random();
	if (size && !below(16))
		header->nlmsg_len -= below(size);
	return message;
}

int main(int argc, char **argv)
{
	long rounds, taken = 0;

	if (argc != 3)
		errx(2, "usage: fuzz_control SEED ROUNDS");
	srandom(strtoul(argv[1], NULL, 10));
	rounds = strtol(argv[2], NULL, 10);
	device = open(CANOPY_DEVICE, O_RDONLY);
	sock = nl_socket_alloc();
	family = genl_connect(sock) ? -1 : genl_ctrl_resolve(sock, CANOPY_GENL_NAME);
	if (device < 0 || family < 0)
		errx(1, "the module is not loaded");
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_reply, NULL);
	nl_socket_modify_cb(sock, NL_CB_ACK, NL_CB_CUSTOM, on_acknowledgement, NULL);
	nl_socket_disable_seq_check(sock);

	for (long round = 0; round < rounds; round++) {
		struct state expected = status(), after;

		if (is_taken(random_request())) {
			struct nl_msg *again = request(CANOPY_CMD_ARM);

			taken++;
			expected = status();
			nla_put_string(again, CANOPY_ATTR_EVENTS, expected.standing);
			if (!is_taken(again))
				errx(1, "round %ld: '%s' is refused", round, expected.standing);
		}
		after = status();
		if (memcmp(&after, &expected, sizeof(after)) != 0)
			errx(1, "round %ld: '%s' became '%s'", round, expected.events,
			     after.events);
	}
	printf("{\"taken\":%ld,\"refused\":%ld}\n", taken, rounds - taken);
	return 0;
}
