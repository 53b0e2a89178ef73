profkit_module()
profkit_embed(style.inc assets/base.css)
profkit_embed(script.inc assets/base.js)
