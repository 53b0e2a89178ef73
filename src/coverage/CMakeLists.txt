profkit_module()
profkit_embed(llvm_style.inc llvm/show/assets/style.css)
profkit_embed(llvm_script.inc llvm/show/assets/control.js)
