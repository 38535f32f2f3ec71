/* The units that only the estimator reads. Errors quote the text; the caller says where it stood. */
#pragma once

#include "analyses/support/text.h"

/* "200Gb/s", "12.5 GB/s", "1 GiB/s" or "unlimited", in bytes a nanosecond. */
bool quantity_parse_bandwidth(const char *text, double *bandwidth, GError **error);
struct text quantity_bandwidth(double bandwidth);

/* "3", "3x" or "0.5": between a millionth and a million. */
bool quantity_parse_factor(const char *text, double *factor, GError **error);

/* "3.2GHz" or "3200 MHz", in GHz. */
bool quantity_parse_frequency(const char *text, double *frequency, GError **error);

/* As text_parse_duration, up to a minute. */
bool quantity_parse_delay(const char *text, double *nanoseconds, GError **error);

/* As text_parse_size, or "unlimited", which is INT64_MAX. */
bool quantity_parse_limit(const char *text, int64_t *bytes, GError **error);
