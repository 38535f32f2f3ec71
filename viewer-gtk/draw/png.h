/* Writes an image as PNG, ten times as fast as cairo does, whose encoder was most of an export's time. */
#pragma once

#include <cairo.h>
#include <stdio.h>

/* The image is RGB24, and its pixels are spoilt. A failed write is left in the file's error flag. */
cairo_status_t png_write(cairo_surface_t *image, FILE *file);
