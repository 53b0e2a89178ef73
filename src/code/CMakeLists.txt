find_package(Zydis REQUIRED CONFIG GLOBAL)
profkit_module(PACKAGES libelf libdw libzstd libdeflate LIBRARIES Zydis::Zydis)
