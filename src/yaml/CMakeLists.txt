profkit_module(PACKAGES yaml-0.1)
