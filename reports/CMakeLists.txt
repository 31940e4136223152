soak_registry(kinds.inc kind_*.c)
soak_module(reports soak_base)

file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
soak_embed(soak_reports page_files ${page_files}
    vendor/uplot/uPlot.iife.min.js vendor/uplot/uPlot.min.css vendor/uplot/LICENSE)
