# The part of `make test-sanitizers` that is quick enough for CI. It uses the compiler at hand,
# optimises nothing, and takes the kernels and the tests themselves from the ordinary build.
function(dlcache_sanitized name sanitizers)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name} PRIVATE . ../include)
  target_compile_options(${name} PRIVATE -O0 -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_options(${name} PRIVATE -fsanitize=${sanitizers})
  target_link_libraries(${name} PRIVATE dlcache_private GTest::gtest_main Threads::Threads)
endfunction()

if(DLCACHE_COMPILER)
  dlcache_sanitized(quick_address address,undefined)
  dlcache_add_units(quick_address ${runtime_units} ${compiler_units})
  target_link_libraries(quick_address PRIVATE
    $<TARGET_OBJECTS:dlcache_tests> dlcache_compiler)
  add_dependencies(quick_address dlcache_tests)
endif()

# TSan must see all of a program, so this is only the thread pool.
dlcache_sanitized(quick_thread thread base/thread_pool_test.cpp
  ../lib/base/errors.cpp ../lib/base/fork.cpp ../lib/base/stopwatch.cpp ../lib/base/thread_pool.cpp)
