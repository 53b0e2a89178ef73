profkit_module(PACKAGES libdeflate libmd libxxhash LIBRARIES Threads::Threads m)
