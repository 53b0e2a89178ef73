profkit_module(PACKAGES libdeflate libxxhash LIBRARIES Threads::Threads m)
