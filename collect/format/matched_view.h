/* The tables of the matched file that let a viewer read little. matched.h explains the macros. */
#pragma once

#define VIEW_TABLES(TABLE)
