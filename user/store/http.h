/* SPDX-License-Identifier: GPL-2.0-or-later */
/* POSTs to one server, over a connection that is kept. Redirections are not followed. */
#ifndef STORE_HTTP_H
#define STORE_HTTP_H

#include "store/store.h"

struct http;

/* Reads the credentials. Whatever the result, close it. */
must_check struct error *http_open(struct http **http, const struct store_options *options,
				   u64 timeout_ns);
void http_close(struct http *http);

/* Appends @text as it must be written in a URL. */
void http_add_escaped(struct buffer *url, const char *text);

/* Any status but 200 is an error, with the start of the reply. */
must_check struct error *http_post(struct http *http, const char *url, const struct buffer *body,
				   bool compress, struct buffer *reply);

#endif
