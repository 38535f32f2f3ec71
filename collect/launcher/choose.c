#include "collect/launcher/choose.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "collect/core/command.h"

#define MAX_SEGMENTS 64
#define MAX_DYNAMIC_ENTRIES 1024

/* Only sonames that one family alone uses: libmpi.so.12 was Open MPI's once, and libmpi.so.0 is MVAPICH's. */
static const char *flavour_of_library(const char *name)
{
    if (strncmp(name, "libmpich", strlen("libmpich")) == 0 ||
        strncmp(name, "libmpifort", strlen("libmpifort")) == 0)
        return "mpich";
    if (strcmp(name, "libmpi.so.40") == 0 || strncmp(name, "libmpi_mpifh", strlen("libmpi_mpifh")) == 0)
        return "openmpi";
    return NULL;
}

static size_t read_items(int file, void *items, size_t size, size_t count, size_t offset)
{
    ssize_t got = pread(file, items, size * count, (off_t)offset);
    return got > 0 ? (size_t)got / size : 0;
}

/* The first answer that `classify` gives for a library that the file needs. */
static const char *search_file(int file, const char *(*classify)(const char *name))
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MAX_SEGMENTS];
    ElfW(Dyn) entries[MAX_DYNAMIC_ENTRIES];
    if (!read_items(file, &header, sizeof header, 1, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_phentsize != sizeof *segments || header.e_phnum > MAX_SEGMENTS)
        return NULL;
    size_t segment_count = read_items(file, segments, sizeof *segments, header.e_phnum, header.e_phoff);
    size_t entry_count = 0, strings = 0;
    for (size_t i = 0; i < segment_count; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            entry_count =
                read_items(file, entries, sizeof *entries, MAX_DYNAMIC_ENTRIES, segments[i].p_offset);
    for (size_t i = 0; i < entry_count && entries[i].d_tag != DT_NULL; i++)
        for (size_t j = 0; entries[i].d_tag == DT_STRTAB && j < segment_count; j++)
            if (segments[j].p_type == PT_LOAD &&
                entries[i].d_un.d_ptr - segments[j].p_vaddr < segments[j].p_filesz)
                strings = entries[i].d_un.d_ptr - segments[j].p_vaddr + segments[j].p_offset;
    const char *flavour = NULL;
    for (size_t i = 0; !flavour && i < entry_count && entries[i].d_tag != DT_NULL; i++) {
        char name[64] = "";
        if (entries[i].d_tag == DT_NEEDED &&
            read_items(file, name, 1, sizeof name - 1, strings + entries[i].d_un.d_val))
            flavour = classify(name);
    }
    return flavour;
}

static const char *search_command(const char *command, const char *(*classify)(const char *name))
{
    char path[PATH_MAX];
    /* Like mpiexec, tractor also looks in the current folder. */
    int file = open(command_find(path, sizeof path, command) ? path : command, O_RDONLY | O_NONBLOCK);
    if (file < 0)
        return NULL;
    const char *flavour = search_file(file, classify);
    close(file);
    return flavour;
}

const char *choose_flavour(const char *command)
{
    return search_command(command, flavour_of_library);
}

static const char *runtime_with_ompt(const char *name)
{
    return strstr(name, "libomp.") == name || strstr(name, "libiomp5.") == name ? "" : NULL;
}

bool choose_has_ompt(const char *command)
{
    return search_command(command, runtime_with_ompt) != NULL;
}
