/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A dossier as one page that needs no network. Its scripts are web/report*.js. */
#ifndef OUTPUT_DOSSIER_H
#define OUTPUT_DOSSIER_H

#include "base/sink.h"
#include "report/dossier.h"

void dossier_write_html(struct sink *out, const struct dossier *dossier);

/* The page's data: a JSON object that is safe inside a <script>. */
void dossier_write_data(struct sink *out, const struct dossier *dossier);

#endif
