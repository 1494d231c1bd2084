// SPDX-License-Identifier: GPL-2.0-or-later
// cflags: -m32 -nostdlib -static -fno-pie -no-pie -fno-stack-protector -Wl,-e,run
/* A 32-bit program: 300 getpid, which is writev's number in the 64-bit table, and 7 bad close. */

enum {
	CALL_EXIT = 1,
	CALL_CLOSE = 6,
	CALL_GETPID = 20
};

static void call(int number, int argument)
{
	__asm__ volatile("int $0x80" : "+a"(number) : "b"(argument) : "memory");
}

void run(void);

void run(void)
{
	for (int i = 0; i < 300; i++)
		call(CALL_GETPID, 0);
	for (int i = 0; i < 7; i++)
		call(CALL_CLOSE, -1);
	call(CALL_EXIT, 0);
}
