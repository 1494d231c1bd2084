/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Integer names and the few compiler features that every part uses. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define printf_like(format_at, first) __attribute__((format(printf, format_at, first)))
#define force_inline inline __attribute__((__always_inline__))
#define never_inline __attribute__((__noinline__))
#define must_check __attribute__((warn_unused_result))

/* Calls function(&variable) when the variable leaves its scope. */
#define scoped(function) __attribute__((cleanup(function)))

#define CACHE_LINE 64

/* Starts to fetch all of an object that is about to be used. */
static force_inline void prefetch_bytes(const void *start, size_t size)
{
	for (size_t at = 0; at < size; at += CACHE_LINE)
		__builtin_prefetch((const char *)start + at);
	__builtin_prefetch((const char *)start + size - 1);
}

/* These evaluate their arguments twice. */
#define min_of(a, b) ((a) < (b) ? (a) : (b))
#define max_of(a, b) ((a) > (b) ? (a) : (b))
#define compare_of(a, b) (((a) > (b)) - ((a) < (b)))

#endif
