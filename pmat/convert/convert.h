/* What tconv can do. Each conversion streams, and leaves earlier output whole if it fails. */
#pragma once

#include "pmat/convert/selection.h"

/* For these two, a null path is stdout. */
bool convert_to_csv(const struct selection *selection, enum matched_table table, const char *path,
                    GError **error);
bool convert_to_perfetto(const struct selection *selection, const char *path, GError **error);

bool convert_to_extract(const struct selection *selection, const char *path, GError **error);

/* These two add lines to `notes` about what the other format cannot hold. */
bool convert_to_otf2(struct matched_reader *reader, const char *folder, GString *notes, GError **error);
bool convert_from_otf2(const char *anchor, const char *folder, const char *mask, GString *notes,
                       GError **error);

#define OTF2_ARCHIVE_NAME "traces" /* as Score-P names it, and Scalasca expects */
