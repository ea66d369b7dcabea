/* cuda_elf.h: the sections of a cubin or a CUDA core dump. Nothing in the file is trusted. The
 * probe cannot bring libelf into the program. */
#ifndef FL_BASE_CUDA_ELF_H
#define FL_BASE_CUDA_ELF_H

#include <elf.h>
#include <string.h>

#include "base/arena.h"
#include "base/bytes.h"

typedef struct {
    fl_bytes file;
    uint64_t headers, count; /* of sections; none if it is no such file */
    uint64_t names;          /* the section that holds theirs */
} fl_elf;

static inline fl_elf fl_elf_open(fl_bytes file) {
    Elf64_Ehdr header;
    Elf64_Shdr first;
    fl_elf elf = {.file = file};
    if (file.size < sizeof header)
        return elf;
    memcpy(&header, file.data, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_machine != EM_CUDA || header.e_shentsize != sizeof first ||
        !fl_bytes_hold(file, header.e_shoff, sizeof first))
        return elf;
    /* A number that does not fit the header is in the first section. */
    memcpy(&first, file.data + header.e_shoff, sizeof first);
    elf.headers = header.e_shoff;
    elf.count = FL_MIN(header.e_shnum ? header.e_shnum : first.sh_size,
                       (file.size - header.e_shoff) / sizeof first);
    elf.names = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
    return elf;
}

/* A section that is absent, or leaves the file, is empty. */
static inline Elf64_Shdr fl_elf_section(const fl_elf *elf, uint64_t index) {
    Elf64_Shdr header = {0};
    if (index < elf->count)
        memcpy(&header, elf->file.data + elf->headers + index * sizeof header, sizeof header);
    return fl_bytes_hold(elf->file, header.sh_offset, header.sh_size) ? header : (Elf64_Shdr){0};
}

static inline fl_bytes fl_elf_contents(const fl_elf *elf, Elf64_Shdr section) {
    return (fl_bytes){elf->file.data + section.sh_offset, section.sh_size};
}

#endif
