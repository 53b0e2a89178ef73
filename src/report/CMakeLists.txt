profkit_module()
profkit_embed(style.inc assets/page.css)
profkit_embed(script.inc assets/common.js assets/chart.js assets/table.js assets/flame.js
              assets/page.js)
