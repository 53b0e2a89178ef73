profkit_module()
profkit_embed(style.inc assets/page.css)
profkit_embed(script.inc assets/common.js assets/names.js assets/chart.js assets/table.js
              assets/frames.js assets/flame.js assets/view.js assets/page.js)
