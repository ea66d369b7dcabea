"""Makes a test's dump from a whole one: trim.py DUMP OUTPUT.

It empties the driver's own cubins and the threads' registers, and keeps every table in place. The
dumps here are of ../programs/dumped.cu, built in /project with `nvcc -lineinfo -arch=sm_90` and run
as `faultline --timeout 1 -o DIR dumped KERNEL` on an H100 with driver 580. The exception is
barrier.nvcudmp, which is of the `hang` case of ../programs/gpu_cases.cu.
"""

import struct
import sys
from pathlib import Path

HEADER = struct.Struct("<IIQQQQIIQQ")
CUBIN, REGISTERS, UNIFORM_REGISTERS = (0x80000000 + number for number in (7, 5, 19))

dump = Path(sys.argv[1]).read_bytes()
(start,) = struct.unpack_from("<Q", dump, 40)
(count,) = struct.unpack_from("<H", dump, 60)
output = bytearray(dump[:64])
headers = bytearray()
for index in range(count):
    name, kind, flags, address, offset, size, *rest = HEADER.unpack_from(dump, start + 64 * index)
    data = dump[offset : offset + size]
    if kind in (REGISTERS, UNIFORM_REGISTERS) or (kind == CUBIN and b".debug_line" not in data):
        data = b""
    headers += HEADER.pack(name, kind, flags, address, len(output), len(data), *rest)
    output += data
struct.pack_into("<Q", output, 40, len(output))
Path(sys.argv[2]).write_bytes(output + headers)
