/* Writes an image as PNG, many times as fast as cairo does, whose encoder would be most of an export's time.
 */
#pragma once

#include <cairo.h>
#include <stdio.h>

/* The image is RGB24. A failed write is left in the file's error flag. */
void png_write(cairo_surface_t *image, FILE *file);
