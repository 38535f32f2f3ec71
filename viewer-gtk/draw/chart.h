/* The pictures beside two of the sheets: the histogram of sizes, and the heat map of senders by receivers. */
#pragma once

#include "viewer-gtk/data/sheet.h"
#include "viewer-gtk/draw/pen.h"

void chart_paint(const struct sheet *sheet, cairo_t *cairo, int width, int height, bool dark);
