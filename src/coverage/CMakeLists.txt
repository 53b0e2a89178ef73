profkit_module()
profkit_embed(llvm_style.inc llvm/show/assets/style.css)
profkit_embed(llvm_script.inc llvm/show/assets/control.js)
profkit_embed(site_style.inc site/assets/site.css)
profkit_embed(site_script.inc site/assets/scores.js site/assets/folders.js site/assets/text.js
              site/assets/branches.js site/assets/file.js site/assets/site.js)
