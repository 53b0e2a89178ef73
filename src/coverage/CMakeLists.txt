profkit_module()
