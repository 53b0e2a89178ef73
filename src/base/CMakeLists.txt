profkit_module(PACKAGES libdeflate libxxhash libzstd zlib LIBRARIES Threads::Threads m)
