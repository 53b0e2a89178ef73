profkit_module()
target_compile_options(wire PRIVATE -ffreestanding)
