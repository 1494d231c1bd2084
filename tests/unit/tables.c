// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "output/csv.h"
#include "output/json.h"
#include "output/page.h"
#include "output/text.h"
#include "unit.h"

static void fill(struct report *report)
{
	static const struct column outer[] = {
		{ "name", "name", COLUMN_TEXT },
		{ "wait.p50_ns", "p50", COLUMN_DURATION, 0, "wait" },
		{ "wait.tail.max_ns", "max", COLUMN_DURATION, 0, "wait" },
		{ "share", "share", COLUMN_SHARE },
		{ "tid", NULL, COLUMN_ID, COLUMN_DATA_ONLY | COLUMN_SPARSE },
		{ "parts", NULL, COLUMN_TABLE },
		{ 0 },
	};
	static const struct column inner[] = { { "bytes", "size", COLUMN_BYTES }, { 0 } };
	struct table *table = report_table(report, "rows", "Rows", outer), *parts;

	report->title = "test";
	report->window = (struct report_window){ true, 1000000000, 3000000000, 12345, 2 };
	table_u64(report_fact(report, "total.count", "count", COLUMN_COUNT), 1000001);
	table_text(table, "plain");
	table_u64(table, 1500);
	table_unknown(table);
	table_real(table, NAN);
	table_unknown(table);
	table_nest(table, inner);
	table_text(table, "=a,\"\033[2J\xff\n</b>");
	table_u64(table, 2500000);
	table_u64(table, 3000000000);
	table_share(table, 1, 4);
	table_s64(table, -7);
	parts = table_nest(table, inner);
	table_u64(parts, 4096);
	table_u64(parts, 1);
	table_sort(table, "wait.p50_ns");
}

START_TEST(each_output_keeps_text_as_text)
{
	struct report report = { 0 };
	struct sink out = { .fd = -1 };

	setenv("LC_ALL", "C", 1);
	fill(&report);
	json_write_report(&out, &report);
	ck_assert_str_eq(
		buffer_string(&out.buffer),
		"{\"window\":{\"start_ns\":1000000000,\"end_ns\":3000000000,"
		"\"duration_ns\":2000000000,\"events\":12345,\"lost\":2,\"gap_ns\":0},"
		"\"total\":{\"count\":1000001},\"notes\":[],\"rows\":["
		"{\"name\":\"=a,\\\"\\u001b[2J\\\\xff\\u000a\\u003c/b>\","
		"\"wait\":{\"p50_ns\":2500000,\"tail\":{\"max_ns\":3000000000}},"
		"\"share\":0.25,\"tid\":-7,\"parts\":[{\"bytes\":4096},{\"bytes\":1}]},"
		"{\"name\":\"plain\",\"wait\":{\"p50_ns\":1500,\"tail\":{\"max_ns\":null}},"
		"\"share\":null,\"parts\":[]}]}\n");
	out.buffer.size = 0;
	csv_write_table(&out, report_find(&report, "rows"), NULL, true);
	ck_assert_str_eq(buffer_string(&out.buffer),
			 "name,wait.p50_ns,wait.tail.max_ns,share,tid,parts.bytes\n"
			 "\"'=a,\"\"\\x1b[2J\\xff\n</b>\",2500000,3000000000,0.25,-7,4096\n"
			 "\"'=a,\"\"\\x1b[2J\\xff\n</b>\",2500000,3000000000,0.25,-7,1\n"
			 "plain,1500,,,,\n");
	out.buffer.size = 0;
	text_write_report(&out, &report);
	ck_assert_str_eq(buffer_string(&out.buffer),
			 "test: 2.00 s from 1.000000, 12,345 events, 2 lost\n"
			 "count 1,000,001\n"
			 "\n"
			 "Rows\n"
			 "                       ---- wait -----\n"
			 "name                       p50     max  share\n"
			 "=a,\"\\x1b[2J\\xff\\n</b>  2.50 ms  3.00 s  25.0%\n"
			 "      size\n"
			 "  4.00 KiB\n"
			 "       1 B\n"
			 "\n"
			 "                       ---- wait -----\n"
			 "name                       p50     max  share\n"
			 "plain                  1.50 us       -      -\n");
	buffer_free(&out.buffer);
	report_free(&report);
}
END_TEST

START_TEST(wide_text_fits_the_page)
{
	static const struct column columns[] = {
		{ "name", "name", COLUMN_TEXT },
		{ "extra", "dispensable", COLUMN_COUNT, COLUMN_OPTIONAL },
		{ "reason", NULL, COLUMN_TEXT, COLUMN_BELOW },
		{ 0 },
	};
	struct report report = { 0 };
	struct table *table = report_table(&report, "rows", NULL, columns);
	struct histogram histogram = { 0 };
	struct buffer name = { 0 };
	struct sink out = { .fd = -1 };

	setenv("LC_ALL", "C.UTF-8", 1);
	for (int i = 0; i < 40; i++)
		buffer_text(&name, "\u6f22\u5b57 ");
	buffer_text(&name, "end");
	histogram_add_many(&histogram, 1000, 1000000);
	histogram_add(&histogram, UINT64_MAX);
	table_add_spread(table, NULL, NULL, COLUMN_DURATION, COLUMN_CHART);
	table_text(table, buffer_string(&name));
	table_u64(table, 1);
	table_text(table, buffer_string(&name));
	table_spread(table, &histogram);
	text_write_report(&out, &report);

	ck_assert_uint_eq(text_width(name.bytes), 203);
	ck_assert_ptr_null(strstr(buffer_string(&out.buffer), "dispensable"));
	ck_assert_ptr_nonnull(strstr(out.buffer.bytes, "end  1.00 us"));
	ck_assert_msg(strstr(out.buffer.bytes, " 1  \u258f\n"), "the outlier has no bar");
	for (char *rest = out.buffer.bytes, *line; (line = strsep(&rest, "\n"));)
		ck_assert_uint_le(text_width(line), 100);
	histogram_free(&histogram);
	buffer_free(&name);
	buffer_free(&out.buffer);
	report_free(&report);
}
END_TEST

UNIT_SUITE(tables, each_output_keeps_text_as_text, wide_text_fits_the_page);
