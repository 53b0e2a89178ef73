profkit_module(LIBRARIES Zydis::Zydis m)
