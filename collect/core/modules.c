#include "collect/core/modules.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void read_build_id(const char *note, const char *end, size_t alignment, struct loaded_module *module)
{
    size_t mask = alignment == 8 ? 7 : 3;
    while (note + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *header = (const ElfW(Nhdr) *)note;
        const char *data = note + ((sizeof *header + header->n_namesz + mask) & ~mask);
        note = data + ((header->n_descsz + mask) & ~mask);
        if (header->n_type != NT_GNU_BUILD_ID || header->n_namesz != 4 || data + header->n_descsz > end ||
            memcmp(header + 1, "GNU", 4) != 0 || 2 * header->n_descsz >= sizeof module->build_id)
            continue;
        for (size_t i = 0; i < header->n_descsz; i++)
            snprintf(module->build_id + 2 * i, 3, "%02x", (unsigned char)data[i]);
    }
}

static int visit_module(struct dl_phdr_info *loaded, size_t size, void *data)
{
    (void)size;
    struct loaded_module *module = data;
    const ElfW(Phdr) *end = loaded->dlpi_phdr + loaded->dlpi_phnum;
    for (const ElfW(Phdr) *segment = loaded->dlpi_phdr; segment < end; segment++)
        module->found |= segment->p_type == PT_LOAD &&
                         module->address - loaded->dlpi_addr - segment->p_vaddr < segment->p_memsz;
    if (!module->found)
        return 0;
    module->base = loaded->dlpi_addr;
    module->name = loaded->dlpi_name;
    for (const ElfW(Phdr) *segment = loaded->dlpi_phdr; segment < end; segment++) {
        const char *notes = (const char *)(loaded->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE)
            read_build_id(notes, notes + segment->p_memsz, segment->p_align, module);
    }
    return 1;
}

struct loaded_module find_module(uintptr_t address)
{
    struct loaded_module module = {.address = address, .name = ""};
    dl_iterate_phdr(visit_module, &module);
    return module;
}

/* The loader's name for a module may be relative to a folder since left. The kernel's is absolute. */
static void find_mapped_path(uintptr_t address, char *path, size_t size)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t capacity = 0;
    while (maps && getline(&line, &capacity, maps) > 0) {
        char *rest, *name = strchr(line, '/');
        uintptr_t low = strtoull(line, &rest, 16), high = strtoull(rest + 1, NULL, 16);
        if (!name || address < low || address >= high)
            continue;
        const char *deleted = strstr(name, " (deleted)\n");
        snprintf(path, size, "%.*s", (int)(deleted ? (size_t)(deleted - name) : strcspn(name, "\n")), name);
        break;
    }
    free(line);
    if (maps)
        fclose(maps);
}

void describe_module(const struct loaded_module *module, struct trace_module *row)
{
    struct stat status;
    *row = (struct trace_module){0};
    memcpy(row->build_id, module->build_id, sizeof row->build_id);
    find_mapped_path(module->address, row->path, sizeof row->path);
    if (!row->build_id[0] && stat(row->path, &status) == 0) {
        row->size = status.st_size;
        row->modified = (int64_t)status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
    }
}
