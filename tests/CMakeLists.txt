add_executable(dlcache_tests)
dlcache_add_units(dlcache_tests tests/kernels "tests/base tests/codec tests/sampling" tests/store
  "tests/dataset tests/transforms tests/batch" tests/loader tests/device tests/support)
if(DLCACHE_COMPILER)
  dlcache_add_units(dlcache_tests "tests/compiler tests/decode tests/sources")
  target_link_libraries(dlcache_tests PRIVATE dlcache_compiler)
endif()
target_include_directories(dlcache_tests PRIVATE .)
target_compile_definitions(dlcache_tests PRIVATE DLCACHE_FORMATS="${PROJECT_SOURCE_DIR}/formats")
# The code under test is optimised as usual. The tests themselves only need to compile quickly.
target_compile_options(dlcache_tests PRIVATE -O1)
target_link_libraries(dlcache_tests PRIVATE
  dlcache_runtime dlcache_private dlcache_highway GTest::gtest_main Threads::Threads)

# The extension module again, on simulated GPUs, for tests/python/device/simulated_gpu.py.
if(SKBUILD)
  nanobind_add_module(simulated_core ${module_options} support/simulation.cpp $<TARGET_OBJECTS:_core>)
  set_target_properties(simulated_core PROPERTIES OUTPUT_NAME _core)
  target_include_directories(simulated_core PRIVATE .)
  target_link_libraries(simulated_core PRIVATE dlcache_runtime dlcache_private)
endif()

# Libraries that Python tests preload into a process.
foreach(shim clock_shim fault_shim filesystem_shim)
  add_library(${shim} MODULE support/shims/${shim}.cpp)
  target_link_libraries(${shim} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_test(NAME runtime COMMAND dlcache_tests --gtest_brief=1)
set_tests_properties(runtime PROPERTIES TIMEOUT 600)
if(DLCACHE_SANITIZE STREQUAL "thread")
  # A forked child starts threads of its own.
  set_tests_properties(runtime PROPERTIES ENVIRONMENT TSAN_OPTIONS=die_after_fork=0)
endif()

add_subdirectory(fuzz)
if(NOT DLCACHE_SANITIZE)
  include(quick_sanitizers.cmake)
endif()
