# The decompressors are linked statically, since a probe depends on libc alone.
find_library(FL_ZSTD libzstd.a REQUIRED)
find_library(FL_LZ4 liblz4.a REQUIRED)
fl_library(fl_ptx . fl_base ${FL_ZSTD} ${FL_LZ4})
