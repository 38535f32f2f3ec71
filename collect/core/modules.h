/* The program and its libraries as they are loaded, and what identifies their files afterwards. */
#pragma once

#include "collect/format/schema.h"

struct loaded_module {
    uintptr_t address; /* in */
    bool found;
    uintptr_t base;
    const char *name;
    char build_id[sizeof((struct trace_module *)0)->build_id];
};

struct loaded_module find_module(uintptr_t address);
void describe_module(const struct loaded_module *module, struct trace_module *row);
