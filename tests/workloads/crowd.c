// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: crowd DOUBLINGS MAPPINGS
 *
 * A fork bomb with an end: it doubles that many times. Each process then maps
 * code that many times, opens a listening socket, and waits for all the others.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct sockaddr_in loopback = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int self = open("/proc/self/exe", O_RDONLY), busy[2], listener, status;
	char byte;

	if (argc != 3 || pipe(busy))
		errx(2, "usage: crowd DOUBLINGS MAPPINGS");
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--)
		if (fork() < 0)
			err(1, "fork");
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0) == MAP_FAILED)
			err(1, "mmap");
	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&loopback, sizeof(loopback)) || listen(listener, 1))
		err(1, "listen");

	close(busy[1]);
	if (read(busy[0], &byte, 1))
		err(1, "read");
	while (wait(&status) > 0)
		if (status)
			return 1;
	return 0;
}
