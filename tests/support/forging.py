"""Write x86-64 libraries byte by byte, in numbers and shapes that would take the linker minutes. They hold no code."""

import os
import struct

from elftools.elf.enums import ENUM_D_TAG_COMMON as TAGS

from auditor.elf.hashes import key_of

_GLOBAL_FUNCTION, _GLOB_DAT = 0x12, 6
_PT_LOAD, _PT_DYNAMIC, _PT_GNU_STACK = 1, 2, 0x6474E551


def forge(path, *, needs=(), runpath="$ORIGIN", defines=(), uses=(), address=64, one_chain=True):
    """A library that refers to every symbol that it `defines`, at `address`, or `uses`.

    Unless its hash table has `one_chain`, each definition has its own, and the loader can reach only the last.
    """
    strings, body = bytearray(1), bytearray(256)

    def string(text):
        strings.extend(encoded := os.fsencode(text) + b"\0")
        return len(strings) - len(encoded)

    def table(layout, rows):
        body.extend(bytes(-len(body) % 8))
        body.extend(content := b"".join(struct.pack(layout, *row) for row in rows))
        return len(body) - len(content)

    symbols = [(0,) * 6, *((string(name), _GLOBAL_FUNCTION, 0, 0, 0, 0) for name in uses)]
    first = len(symbols)
    symbols += [(string(name), _GLOBAL_FUNCTION, 0, 1, address, 1) for name in defines]
    chain = [key_of(name.encode()) - (one_chain and place < len(defines)) for place, name in enumerate(defines, 1)]
    bucket = first if one_chain else len(symbols) - 1
    hashes = [1, first, 1, 6, 0xFFFFFFFF, 0xFFFFFFFF, bucket if defines else 0, *chain]
    dynamic = [("DT_NEEDED", string(name)) for name in needs] + [
        ("DT_RUNPATH", string(runpath)),
        ("DT_SYMTAB", table("<IBBHQQ", symbols)),
        ("DT_GNU_HASH", table("<I", zip(hashes))),
        ("DT_RELA", table("<QIIq", ((0, _GLOB_DAT, index, 0) for index in range(1, len(symbols))))),
        ("DT_RELASZ", 24 * (len(symbols) - 1)),
        ("DT_RELAENT", 24),
        ("DT_STRTAB", table(f"{len(strings)}s", [[bytes(strings)]])),
        ("DT_NULL", 0),
    ]
    start = table("<QQ", ((TAGS[tag], value) for tag, value in dynamic))
    segments = (_PT_LOAD, 0, len(body)), (_PT_DYNAMIC, start, len(body) - start), (_PT_GNU_STACK, 0, 0)
    struct.pack_into("<16sHHIQQQIHHH", body, 0, b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 0, 0, 64, 56, len(segments))
    for index, (type_, offset, size) in enumerate(segments):
        struct.pack_into("<IIQQQQQQ", body, 64 + 56 * index, type_, 6, offset, offset, offset, size, size, 4096)
    path.write_bytes(body)
    return path
