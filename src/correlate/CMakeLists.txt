profkit_module(PACKAGES libelf libdw)
