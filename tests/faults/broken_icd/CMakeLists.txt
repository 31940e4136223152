add_library(crashing_icd MODULE broken_icd.c)
target_compile_definitions(crashing_icd PRIVATE CRASHES=1)
add_library(hanging_icd MODULE broken_icd.c)
target_compile_definitions(hanging_icd PRIVATE CRASHES=0)
