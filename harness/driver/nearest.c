/* A hint for a mistyped symbol. It runs only on the way out, so the file stays mapped. */
#include "harness/driver/driver.h"

#include <ctype.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SYMBOL_MAX = 128 };

struct image {
    const char *bytes;
    size_t size;
};

static struct image map_file(const char *path) {
    struct image image = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return image;
    struct stat status;
    if (fstat(descriptor, &status) == 0) {
        void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (bytes != MAP_FAILED) image = (struct image){bytes, status.st_size};
    }
    close(descriptor);
    return image;
}

static const void *part(struct image image, size_t offset, size_t size) {
    return image.bytes && offset <= image.size && size <= image.size - offset ? image.bytes + offset
                                                                              : NULL;
}

static size_t edit_distance(const char *a, const char *b) {
    size_t row[SYMBOL_MAX + 1], length = strlen(b);
    for (size_t j = 0; j <= SYMBOL_MAX; j++) row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t changed = diagonal + (tolower((uint8_t)*a) != tolower((uint8_t)b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearest_in(struct image image, const ElfW(Shdr) * table,
                              const ElfW(Shdr) * strings, const char *name) {
    const ElfW(Sym) *symbols = part(image, table->sh_offset, table->sh_size);
    const char *names = part(image, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || !strings->sh_size || names[strings->sh_size - 1]) return NULL;
    const char *nearest = NULL;
    size_t best = MIN(strlen(name) / 3, 3) + 1;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF || symbols[i].st_name >= strings->sh_size) continue;
        const char *candidate = names + symbols[i].st_name;
        size_t distance = edit_distance(candidate, name);
        if (distance >= best || strcmp(candidate, name) == 0) continue;
        best = distance;
        nearest = candidate;
    }
    return nearest;
}

const char *nearest_symbol(const char *path, const char *name) {
    struct image image = map_file(path);
    const ElfW(Ehdr) *header = part(image, 0, sizeof *header);
    if (!header || strlen(name) > SYMBOL_MAX) return NULL;
    const ElfW(Shdr) *sections = part(image, header->e_shoff, header->e_shnum * sizeof *sections);
    for (unsigned i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_DYNSYM && sections[i].sh_link < header->e_shnum)
            return nearest_in(image, &sections[i], &sections[sections[i].sh_link], name);
    return NULL;
}
