/* A program that opens libraries, so that tests can watch the real loader.
 *
 * Its arguments are steps, taken in order:
 *   local:NAME  global:NAME  deepbind:NAME    dlopen with RTLD_NOW
 *   lazy:NAME                                 dlopen with RTLD_LAZY | RTLD_LOCAL
 *   call:SYMBOL                               call a function of the library opened last by lazy:
 *   slots:                                    print where each relocated pointer leads (x86-64 only)
 * It then prints the loaded objects in order. A failed dlopen is printed, and ends the steps.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#ifndef RTLD_DEEPBIND
#define RTLD_DEEPBIND 8 /* musl has no such flag, and ignores the bit. */
#endif

static struct link_map *first_object(void) {
    struct link_map *map;
    dlinfo(dlopen(NULL, RTLD_LAZY), RTLD_DI_LINKMAP, &map);
    return map;
}

static size_t dynamic_value(struct link_map *map, long tag) {
    for (ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

/* musl has no LD_DEBUG, so its bindings are read back from memory. It leaves dynamic entries unrelocated. */
static void print_slots(struct link_map *map, long table_tag, long size_tag) {
    Elf64_Sym *symbols = (void *)(map->l_addr + dynamic_value(map, DT_SYMTAB));
    char *strings = (void *)(map->l_addr + dynamic_value(map, DT_STRTAB));
    Elf64_Rela *table = (void *)(map->l_addr + dynamic_value(map, table_tag));
    for (size_t i = 0; i < dynamic_value(map, size_tag) / sizeof *table; i++) {
        int type = ELF64_R_TYPE(table[i].r_info);
        Dl_info owner;
        if (type != R_X86_64_64 && type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT) continue;
        if (!dladdr(*(void **)(map->l_addr + table[i].r_offset), &owner)) continue;
        char *name = strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name;
        printf("slot\t%s\t%s\t%s\n", map->l_name, name, owner.dli_fname);
    }
}

static int take_step(const char *verb, const char *name) {
    static void *lazy;
    if (!strcmp(verb, "local")) return !!dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!strcmp(verb, "global")) return !!dlopen(name, RTLD_NOW | RTLD_GLOBAL);
    if (!strcmp(verb, "deepbind")) return !!dlopen(name, RTLD_NOW | RTLD_DEEPBIND);
    if (!strcmp(verb, "lazy")) return !!(lazy = dlopen(name, RTLD_LAZY | RTLD_LOCAL));
    if (!strcmp(verb, "call")) ((void (*)(void))dlsym(lazy, name))();
    if (!strcmp(verb, "slots"))
        for (struct link_map *map = first_object(); map; map = map->l_next) {
            print_slots(map, DT_RELA, DT_RELASZ);
            print_slots(map, DT_JMPREL, DT_PLTRELSZ);
        }
    return 1;
}

int main(int count, char **steps) {
    for (int i = 1; i < count; i++) {
        char *verb = strsep(&steps[i], ":");
        if (!take_step(verb, steps[i])) {
            printf("failed\t%s\n", dlerror());
            break;
        }
    }
    for (struct link_map *map = first_object()->l_next; map; map = map->l_next)
        printf("object\t%s\n", map->l_name);
    return 0;
}
