profkit_module(PACKAGES libelf libdw libzstd libdeflate)
