/* Writes rank files from a script, which tests/system/synthetic.py makes. A line is tab-separated:
 *   file PATH                        begins a rank
 *   TABLE FIELD=VALUE...             a row of a small table; the "header" row ends the rank
 *   event|part THREAD START END BYTES SITE COMM PEER TAG LINK KIND FLAGS */
#pragma once

#include <stdio.h>

#include "collect/format/error.h"

bool script_run(FILE *input, struct format_error *error);
