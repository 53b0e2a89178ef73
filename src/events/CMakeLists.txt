profkit_module(PACKAGES libzstd zlib)
