find_package(Zydis REQUIRED CONFIG GLOBAL)
profkit_module(PACKAGES libelf libdw LIBRARIES Zydis::Zydis)
