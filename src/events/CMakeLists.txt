profkit_module(PACKAGES libzstd)
