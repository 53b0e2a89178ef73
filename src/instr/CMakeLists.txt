profkit_module(PACKAGES libmd)
